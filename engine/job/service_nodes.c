#include "engine/job/service_nodes.h"

#include <netinet/in.h>
#include <unistd.h>

#include "common/address.h"
#include "common/hash.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "db/cluster/cluster.h"
#include "engine/identity/expected_keys.h"

struct service_nodes {
    char *list;
    struct jump_list jumps;
    UT_hash_handle hh;
};

/* Returns true if the text is an address of this host. It connects a UDP socket, which sends
 * nothing: the source equals the destination only for a local address. */
static bool is_own_address(const char *text)
{
    struct sockaddr_storage peer, source = { 0 };
    socklen_t size, source_size = sizeof(source);
    struct address address;
    struct error a_name;
    bool own;
    int fd;

    if (!text || address_parse(text, &address, &a_name) < 0)
        return false;
    size = address_to_socket(&address, 9, &peer);
    fd = socket(peer.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    own = fd >= 0 && connect(fd, (struct sockaddr *)&peer, size) == 0 &&
          getsockname(fd, (struct sockaddr *)&source, &source_size) == 0;
    if (fd >= 0)
        close(fd);
    ((struct sockaddr_in *)&source)->sin_port = ((struct sockaddr_in *)&peer)->sin_port;
    return own && memcmp(&source, &peer, size) == 0;
}

static void add_jump(struct jump_list *jumps, struct db *db, char *name)
{
    const char *domain = site_value(db, "domain"), *address = NULL;
    struct jump jump = { name };
    struct error by_name;
    struct object node;

    object_open(&node, db, TYPE_NODE, name);
    if (node_value(&node, "ip", &address, &by_name) == 0 && text_is_set(address))
        jump.address = xstrdup(address);
    expected_keys_read(&node, &jump.diskless);
    object_close(&node);
    jump.qualified_name = text_is_set(domain) ? xasprintf("%s.%s", name, domain) : NULL;
    jump.is_here =
        node_is_management_node(db, name) || is_own_address(jump.address ? jump.address : name);
    jump_list_add(jumps, &jump);
    diskless_keys_free(&jump.diskless);
    free(jump.address);
    free(jump.qualified_name);
}

const struct jump_list *service_nodes_find(struct service_nodes **known, struct db *db,
                                           const char *node, const char *list)
{
    struct service_nodes *found;
    bool is_direct = true;

    if (!text_is_set(list))
        return NULL;
    HASH_FIND_STR(*known, list, found);
    if (!found) {
        struct strlist names = { 0 };

        found = xcalloc(1, sizeof(*found));
        found->list = xstrdup(list);
        strlist_split(&names, list, ",");
        FOR_EACH (name, &names)
            add_jump(&found->jumps, db, *name);
        strlist_free(&names);
        HASH_ADD_KEYPTR(hh, *known, found->list, strlen(found->list), found);
    }
    FOR_EACH (jump, &found->jumps) {
        if (text_equal(jump->name, node)) /* a service node may inherit its own name */
            return NULL;
        is_direct = is_direct && jump->is_here;
    }
    return is_direct ? NULL : &found->jumps;
}

void service_nodes_free(struct service_nodes **known)
{
    struct service_nodes *next = *known;

    HASH_CLEAR(hh, *known);
    while (next) {
        struct service_nodes *one = next;

        next = one->hh.next;
        jump_list_free(&one->jumps);
        free(one->list);
        free(one);
    }
}
