#include "engine/clustershell/topology.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/text.h"

bool topology_takes_name(const char *name)
{
    return strspn(name, TEXT_LETTERS TEXT_DIGITS) &&
           !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "_.-")];
}

static void add_route(struct buffer *topology, const char *from, const struct strlist *to)
{
    char *list = strlist_join(to, ",");

    buffer_printf(topology, "%s: %s\n", from, list);
    free(list);
}

int topology_write(const struct clush_nodes *nodes, struct buffer *topology, struct buffer *hosts,
                   struct error *err)
{
    struct strlist gateways = { 0 };
    struct utsname here;

    if (uname(&here) < 0)
        return error_errno(err, "cannot get this host's name");
    here.nodename[strcspn(here.nodename, ".")] = '\0';
    FOR_EACH (node, nodes) {
        if (node->is_called) {
            strlist_add(&gateways, node->gateway);
            buffer_printf(hosts, "%s\n", node->name);
        }
    }
    strlist_sort_unique(&gateways);
    buffer_add_text(topology, "[routes]\n");
    add_route(topology, here.nodename, &gateways);
    FOR_EACH (gateway, &gateways) {
        struct strlist behind = { 0 };

        FOR_EACH (node, nodes)
            if (node->is_called && text_equal(node->gateway, *gateway))
                strlist_add(&behind, node->name);
        add_route(topology, *gateway, &behind);
        strlist_free(&behind);
    }
    strlist_free(&gateways);
    return 0;
}
