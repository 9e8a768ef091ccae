/* Turns a struct net_change into a netlink request, and sends it. */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/network/kernel/raw_nlmsg.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/system/sysfs.h"

#include <linux/fib_rules.h>
#include <linux/if_addr.h>
#include <linux/if_link.h>

/* The indexes of the link, and of the other link that the change names. */
struct indexes {
    unsigned own, other;
};

static unsigned char family_of(const struct net_object *object)
{
    return object->subnet.address.version == 6 ? AF_INET6 : AF_INET;
}

static void put_kind_data(struct nl_msg *request, const struct net_change *change, unsigned other)
{
    const struct link *link = &change->link;

    if (change->kind == CHANGE_MODE)
        attr_put_short(request, IFLA_IPOIB_MODE, link->mode == IPOIB_CONNECTED);
    else if (change->kind == CHANGE_BOND_OPTION)
        bond_put_option(request, link, change->which);
    else if (change->kind == CHANGE_PRIMARY)
        attr_put_number(request, IFLA_BOND_PRIMARY, other);
    else
        link_ops(link->kind)->kernel.put_new(request, link);
}

static void put_kind(struct nl_msg *request, const struct net_change *change, unsigned other)
{
    const struct link_ops *ops = link_ops(change->link.kind);
    struct nlattr *info = attr_nest(request, IFLA_LINKINFO), *data;

    attr_put_text(request, IFLA_INFO_KIND, ops->kernel.name ? ops->kernel.name : ops->name);
    if (change->kind != CHANGE_CREATE || ops->kernel.put_new) {
        data = attr_nest(request, IFLA_INFO_DATA);
        put_kind_data(request, change, other);
        attr_end_nest(request, data);
    }
    attr_end_nest(request, info);
}

static void put_tunable(struct nl_msg *request, const struct net_change *change)
{
    struct nlattr *families = attr_nest(request, IFLA_AF_SPEC);
    struct nlattr *ipv4 = attr_nest(request, AF_INET);
    struct nlattr *values = attr_nest(request, IFLA_INET_CONF);

    attr_put_number(request, tunable_attributes[change->which],
                    change->link.tunables[change->which]);
    attr_end_nest(request, values);
    attr_end_nest(request, ipv4);
    attr_end_nest(request, families);
}

/* A link is changed with RTM_NEWLINK, because RTM_SETLINK accepts an IPoIB mode and then ignores
 * it. */
static struct nl_msg *link_request(const struct net_change *change, struct indexes indexes)
{
    bool state = change->kind == CHANGE_STATE;
    struct ifinfomsg header = {
        .ifi_index = (int)indexes.own,
        .ifi_flags = state && change->link.up ? IFF_UP : 0,
        .ifi_change = state ? IFF_UP : 0,
    };
    int flags = NLM_F_ACK | (change->kind == CHANGE_CREATE ? NLM_F_CREATE | NLM_F_EXCL : 0);
    struct nl_msg *request = request_new(change->kind == CHANGE_DELETE ? RTM_DELLINK : RTM_NEWLINK,
                                         flags, &header, sizeof(header));

    if (change->kind == CHANGE_CREATE)
        attr_put_text(request, IFLA_IFNAME, change->link.name.text);
    if (change->kind == CHANGE_CREATE && indexes.other)
        attr_put_number(request, IFLA_LINK, indexes.other);
    if (change->kind == CHANGE_MTU)
        attr_put_number(request, IFLA_MTU, change->link.mtu);
    else if (change->kind == CHANGE_MASTER)
        attr_put_number(request, IFLA_MASTER, indexes.other);
    else if (change->kind == CHANGE_TUNABLE)
        put_tunable(request, change);
    else if (change->kind != CHANGE_DELETE && !state)
        put_kind(request, change, indexes.other);
    return request;
}

static struct nl_msg *address_request(const struct net_object *object, bool add, unsigned index)
{
    struct ifaddrmsg header = { .ifa_family = family_of(object),
                                .ifa_prefixlen = object->subnet.prefix,
                                .ifa_scope = object->extras.scope,
                                .ifa_index = index };
    struct nl_msg *request =
        request_new(add ? RTM_NEWADDR : RTM_DELADDR,
                    NLM_F_ACK | (add ? NLM_F_CREATE | NLM_F_REPLACE : 0), &header, sizeof(header));
    struct address broadcast = subnet_last(&object->subnet);
    struct ifa_cacheinfo lifetimes = { .ifa_prefered = object->extras.preferred_for,
                                       .ifa_valid = object->extras.valid_for };

    attr_put_address(request, IFA_LOCAL, &object->subnet.address);
    attr_put_address(request, IFA_ADDRESS,
                     object->via.version ? &object->via : &object->subnet.address);
    if (!add)
        return request;
    attr_put_number(request, IFA_FLAGS, object->extras.flags);
    if (header.ifa_family == AF_INET && object->subnet.prefix < 31 && !object->via.version)
        attr_put_address(request, IFA_BROADCAST, &broadcast);
    if (ifname_is_set(object->extras.label))
        attr_put_text(request, IFA_LABEL, object->extras.label.text);
    if (object->leased)
        attr_put(request, IFA_CACHEINFO, &lifetimes, sizeof(lifetimes));
    return request;
}

static struct nl_msg *route_request(const struct net_object *object, bool add, unsigned index)
{
    struct rtmsg header = { .rtm_family = family_of(object),
                            .rtm_dst_len = object->subnet.prefix,
                            .rtm_scope = RT_SCOPE_NOWHERE };
    struct nl_msg *request;

    if (add) {
        header.rtm_type = RTN_UNICAST;
        header.rtm_protocol = object->extras.protocol ? object->extras.protocol : RTPROT_STATIC;
        header.rtm_scope = object->via.version ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK;
        header.rtm_flags = object->extras.flags;
    }
    request =
        request_new(add ? RTM_NEWROUTE : RTM_DELROUTE,
                    NLM_F_ACK | (add ? NLM_F_CREATE | NLM_F_APPEND : 0), &header, sizeof(header));
    attr_put_address(request, RTA_DST, &object->subnet.address);
    attr_put_address(request, RTA_GATEWAY, &object->via);
    attr_put_number(request, RTA_OIF, index);
    attr_put_number(request, RTA_TABLE, object->table);
    attr_put_number(request, RTA_PRIORITY, object->metric);
    if (add)
        attr_put_address(request, RTA_PREFSRC, &object->extras.source);
    if (add && object->extras.metrics_size)
        attr_put(request, RTA_METRICS, object->extras.metrics, object->extras.metrics_size);
    return request;
}

static struct nl_msg *rule_request(const struct net_object *object, bool add)
{
    struct fib_rule_hdr header = { .family = family_of(object),
                                   .src_len = object->subnet.prefix,
                                   .action = FR_ACT_TO_TBL };
    struct nl_msg *request =
        request_new(add ? RTM_NEWRULE : RTM_DELRULE,
                    NLM_F_ACK | (add ? NLM_F_CREATE | NLM_F_EXCL : 0), &header, sizeof(header));

    attr_put_address(request, FRA_SRC, &object->subnet.address);
    attr_put_number(request, FRA_TABLE, object->table);
    attr_put_number(request, FRA_PRIORITY, object->metric);
    if (add && object->extras.protocol)
        attr_put(request, RULE_PROTOCOL, &object->extras.protocol, 1);
    return request;
}

/* Sets promote_secondaries on the link. Without it, removing the first address of a subnet also
 * removes the later ones, and their routes. Returns true if the setting was changed. If it cannot
 * be, the next round of steps restores what it can. */
static bool switch_promotion(struct ifname link, char to)
{
    char *path = xasprintf("/proc/sys/net/ipv4/conf/%s/promote_secondaries", link.text), now = to;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool switched =
        fd >= 0 && pread(fd, &now, 1, 0) == 1 && now != to && pwrite(fd, &to, 1, 0) == 1;

    if (fd >= 0)
        close(fd);
    free(path);
    return switched;
}

static int send_change(struct netlink *netlink, const struct net_change *change,
                       struct nl_msg *request, struct error *err)
{
    bool promoted = change->kind == CHANGE_REMOVE && change->object.kind == NET_OBJECT_ADDRESS &&
                    switch_promotion(change->link.name, '1');
    int result = request_send(netlink, request, NULL, NULL, err), cause = errno;

    if (promoted)
        switch_promotion(change->link.name, '0');
    errno = cause;
    return result;
}

static int look_up(struct ifname name, unsigned *index, struct error *err)
{
    *index = ifname_is_set(name) ? if_nametoindex(name.text) : 0;
    return *index || !ifname_is_set(name) ? 0 : error_errno(err, "%s", name.text);
}

static struct ifname other_link(const struct net_change *change)
{
    switch (change->kind) {
    case CHANGE_CREATE:
        return change->link.parent;
    case CHANGE_MASTER:
        return change->link.master;
    case CHANGE_PRIMARY:
        return ifname_of(change->link.bond.primary);
    default:
        return (struct ifname){ 0 };
    }
}

/* Restores a rule or a route from its raw message. It may exist already, because restoring one next
 * hop of a route restores them all. */
static int put_back(struct netlink *netlink, const struct raw_nlmsg *raw, struct error *err)
{
    struct nl_msg *request = raw_nlmsg_request(raw, err);

    if (!request)
        return -1;
    return request_send(netlink, request, NULL, NULL, err) == 0 || errno == EEXIST ? 0 : -1;
}

static int open_mode_file(struct ifname link, unsigned index)
{
    char *path = xasprintf("/sys/class/net/%s/mode", link.text);
    bool is_ours = sysfs_number("/sys/class/net/%s/ifindex", link.text) == (long)index;
    int fd = is_ours ? open(path, O_WRONLY | O_CLOEXEC) : -1;

    free(path);
    return fd;
}

/* Sets the IPoIB mode, through sysfs if possible. The driver releases the kernel's network lock
 * while it changes the mode. If another process takes the lock meanwhile, netlink reports EBUSY
 * although the change was made, and releases that process's lock. So netlink is used only for a
 * link that has no file in sysfs, such as a partition. */
static int set_mode(struct netlink *netlink, const struct net_change *change, unsigned index,
                    struct error *err)
{
    const char *line = change->link.mode == IPOIB_CONNECTED ? "connected\n" : "datagram\n";
    int fd = open_mode_file(change->link.name, index), result, cause;

    if (fd < 0) {
        result = send_change(netlink, change, link_request(change, (struct indexes){ index }), err);
        return result < 0 && errno != EBUSY ? -1 : 0;
    }
    result = file_write_all(fd, line, strlen(line));
    cause = errno;
    close(fd);
    if (result < 0)
        error_format(err, ERR_SYSTEM, "%s", strerror(cause));
    errno = cause;
    return result;
}

int netlink_change(struct netlink *netlink, const struct net_change *change, struct error *err)
{
    bool add = change->kind == CHANGE_ADD, of_object = add || change->kind == CHANGE_REMOVE;
    bool of_rule = of_object && change->object.kind == NET_OBJECT_RULE;
    struct indexes indexes = { 0 };
    struct nl_msg *request;

    if (add && change->object.raw)
        return put_back(netlink, change->object.raw, err);
    if ((change->kind != CHANGE_CREATE && !of_rule &&
         look_up(change->link.name, &indexes.own, err) < 0) ||
        look_up(other_link(change), &indexes.other, err) < 0)
        return -1;
    if (change->kind == CHANGE_MODE)
        return set_mode(netlink, change, indexes.own, err);
    if (!of_object)
        request = link_request(change, indexes);
    else if (change->object.raw)
        request = raw_nlmsg_removal(change->object.raw);
    else if (of_rule)
        request = rule_request(&change->object, add);
    else if (change->object.kind == NET_OBJECT_ROUTE)
        request = route_request(&change->object, add, indexes.own);
    else
        request = address_request(&change->object, add, indexes.own);
    if (send_change(netlink, change, request, err) == 0)
        return 0;
    /* An object that is already gone is no error, because an earlier step may have removed it as a
     * side effect. The next reading confirms that it is gone. */
    return change->kind == CHANGE_REMOVE &&
                   (errno == ESRCH || errno == EADDRNOTAVAIL || errno == ENOENT)
               ? 0
               : -1;
}
