#include "postscripts/network/kernel/link_in_use.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/system/sysfs.h"

struct search {
    struct strlist devices; /* paths in /dev */
    const char *adapter;
    char *user;
};

static bool holds_device(const char *pid, void *context)
{
    /* These daemons serve the fabric itself, and an interruption does them no harm. */
    static const char *const daemons[] = { "ibacm", "srp_daemon", "rdma-ndd", "opensm" };
    struct search *search = context;
    struct strlist fds = { 0 };
    bool holds = false;
    char *name;

    sysfs_list(&fds, "/proc/%s/fd", pid);
    for (size_t i = 0; !holds && i < fds.count; i++) {
        char *target = sysfs_link_target("/proc/%s/fd/%s", pid, fds.items[i]);

        holds = target && strlist_has(&search->devices, target);
        free(target);
    }
    strlist_free(&fds);
    name = holds ? sysfs_text("/proc/%s/comm", pid) : NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(daemons); i++)
        holds = holds && !text_equal(name, daemons[i]);
    if (holds && name)
        search->user = xasprintf("%s (process %s) has %s open", name, pid, search->adapter);
    free(name);
    return search->user;
}

char *adapter_user(const char *adapter)
{
    struct search search = { .adapter = adapter };
    struct strlist names = { 0 };

    sysfs_list(&names, "/sys/class/infiniband_verbs");
    FOR_EACH (name, &names) {
        char *owner = sysfs_text("/sys/class/infiniband_verbs/%s/ibdev", *name);

        if (text_equal(owner, adapter))
            strlist_addf(&search.devices, "/dev/infiniband/%s", *name);
        free(owner);
    }
    if (search.devices.count)
        sysfs_any_process(holds_device, &search);
    strlist_free(&names);
    strlist_free(&search.devices);
    return search.user;
}

/* True if the text contains an address in one of the link's subnets, as in "addr=10.0.0.9" or
 * "10.0.0.9@o2ib". */
static bool mentions_subnet(const char *text, const struct net_state *net, struct ifname link)
{
    struct strlist words = { 0 };
    struct address address;
    struct error err;
    bool found = false;

    strlist_split(&words, text, ",=@/[]" TEXT_BLANKS);
    FOR_EACH (word, &words) {
        if (strchr(*word, '.')) /* "10.0.0.9:/export" */
            (*word)[strcspn(*word, ":")] = '\0';
        if (address_parse(*word, &address, &err) < 0)
            continue;
        FOR_EACH (object, &net->objects)
            found =
                found || (object->kind == NET_OBJECT_ADDRESS && ifname_equal(object->link, link) &&
                          subnet_contains(&object->subnet, &address));
    }
    strlist_free(&words);
    return found;
}

static char *mount_user(const struct net_state *net, struct ifname link)
{
    char *mounts = sysfs_text("/proc/mounts"), *user = NULL;
    struct strlist lines = { 0 };

    strlist_split(&lines, mounts, "\n");
    for (size_t i = 0; !user && i < lines.count; i++) {
        struct strlist fields = { 0 }; /* source, mount point, type, options */

        strlist_split(&fields, lines.items[i], " ");
        if (fields.count > 3 && (mentions_subnet(fields.items[0], net, link) ||
                                 mentions_subnet(fields.items[3], net, link)))
            user = xasprintf("%s is mounted over it", fields.items[1]);
        strlist_free(&fields);
    }
    strlist_free(&lines);
    free(mounts);
    return user;
}

/* LNet shows its rails only in debugfs. Without that, assume that it uses every rail if its
 * InfiniBand module is loaded. */
static bool lnet_uses(const struct net_state *net, struct ifname link)
{
    char *interfaces = sysfs_text("/sys/kernel/debug/lnet/nis");
    bool uses =
        interfaces ? mentions_subnet(interfaces, net, link) : sysfs_exists("/sys/module/ko2iblnd");

    free(interfaces);
    return uses;
}

static char *port_user(const struct net_state *net, const struct ports *ports,
                       const struct link *link)
{
    char *user = NULL;

    FOR_EACH (lower, &net->links) {
        const struct port *port = ports_under(ports, lower);

        if (!user && port && (lower == link || ifname_equal(lower->master, link->name)))
            user = adapter_user(port->adapter);
    }
    return user;
}

char *link_user(const struct net_state *net, const struct ports *ports, struct ifname name)
{
    const struct link *link = net_link(net, name);
    char *user = NULL;

    if (!link || !link->infiniband || !link->carrier)
        return NULL;
    if (net_has_address(net, name)) {
        user = lnet_uses(net, name) ? xstrdup("LNet uses it") : mount_user(net, name);
        if (!user)
            user = port_user(net, ports, link);
    }
    FOR_EACH (upper, &net->links)
        if (!user && (ifname_equal(upper->parent, name) || ifname_equal(link->master, upper->name)))
            user = link_user(net, ports, upper->name);
    return user;
}
