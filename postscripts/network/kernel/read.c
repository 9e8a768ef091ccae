/* Reads the kernel's links, addresses, routes and rules into a struct net_state. */
#include <endian.h>
#include <errno.h>
#include <string.h>

#include "postscripts/network/kernel/raw_nlmsg.h"

#include <linux/fib_rules.h>
#include <linux/if.h>
#include <linux/if_addr.h>
#include <linux/if_arp.h>
#include <linux/if_link.h>

#include "postscripts/network/kinds/link_ops.h"

enum { IPOIB_ADDRESS_SIZE = 20, MOST_ATTEMPTS = 20 };

/* The indexes of the links that a link refers to. They are turned into names after the dump,
 * because a link may refer to one that comes later. */
struct link_relation {
    int parent, master, primary;
};

struct dump_state {
    struct net_state *state;
    struct raw_nlmsgs *raw_messages;
    struct {
        struct link_relation *items; /* one for each link */
        size_t count;
    } relations;
};

static struct ifname name_in(const struct nlattr *attribute)
{
    struct ifname name = { 0 };

    if (attribute)
        nla_strlcpy(name.text, attribute, sizeof(name.text));
    return name;
}

static struct address address_in(const struct nlattr *attribute)
{
    int size = attribute ? nla_len(attribute) : 0;
    struct address address = { size == 4 ? 4 : size == 16 ? 6 : 0 };

    if (address.version)
        memcpy(address.bytes, nla_data(attribute), (size_t)size);
    return address;
}

static struct subnet subnet_in(const struct nlattr *attribute, int family, unsigned char prefix)
{
    struct subnet subnet = { address_in(attribute), prefix };

    subnet.address.version = family == AF_INET6 ? 6 : 4;
    return subnet;
}

static void read_kind(struct link *link, struct link_relation *relation, const struct nlattr *info,
                      unsigned short hardware)
{
    const struct nlattr *data = attr_find(info, IFLA_INFO_DATA);
    struct ifname name = name_in(attr_find(info, IFLA_INFO_KIND));
    const struct link_ops *ops;

    link->kind =
        link_kind_identify(&(struct link_identity){ name.text, hardware, relation->parent != 0 });
    ops = link_ops(link->kind);
    if (ops->kernel.read)
        ops->kernel.read(link, data);
    if (link->kind == LINK_BOND)
        relation->primary = (int)attr_number(attr_find(data, IFLA_BOND_PRIMARY));
    if (ops->is_port) /* The kernel reports a veth's peer as its parent. */
        relation->parent = 0;
}

static void read_tunables(struct link *link, const struct nlattr *families)
{
    const struct nlattr *values = attr_find(attr_find(families, AF_INET), IFLA_INET_CONF);

    for (int i = 0; values && i < TUNABLE_COUNT; i++)
        if (tunable_attributes[i] * (int)sizeof(uint32_t) <= nla_len(values))
            link->tunables[i] = ((const uint32_t *)nla_data(values))[tunable_attributes[i] - 1];
}

static void read_link(struct nlmsghdr *message, void *context)
{
    const struct ifinfomsg *header = nlmsg_data(message);
    struct nlattr *at[IFLA_MAX + 1];
    struct dump_state *reading = context;
    struct link_relation *relation;
    struct link *link;

    if (nlmsg_parse(message, sizeof(*header), at, IFLA_MAX, NULL) < 0)
        return;
    link = APPEND(&reading->state->links);
    relation = APPEND(&reading->relations);
    link->name = name_in(at[IFLA_IFNAME]);
    link->index = header->ifi_index;
    link->mtu = attr_number(at[IFLA_MTU]);
    link->up = header->ifi_flags & IFF_UP;
    link->carrier = header->ifi_flags & IFF_LOWER_UP;
    link->infiniband = header->ifi_type == ARPHRD_INFINIBAND;
    relation->master = (int)attr_number(at[IFLA_MASTER]);
    relation->parent = (int)attr_number(at[IFLA_LINK]);
    if (relation->parent == link->index && !at[IFLA_LINK_NETNSID])
        relation->parent = 0;
    read_kind(link, relation, at[IFLA_LINKINFO], header->ifi_type);
    if (at[IFLA_LINK_NETNSID]) /* the parent is in another namespace */
        relation->parent = 0;
    read_tunables(link, at[IFLA_AF_SPEC]);
    /* The last eight bytes of an IPoIB address are the port's GUID. The rest can change from boot
     * to boot. */
    if (at[IFLA_ADDRESS] && nla_len(at[IFLA_ADDRESS]) == IPOIB_ADDRESS_SIZE) {
        memcpy(&link->guid, (char *)nla_data(at[IFLA_ADDRESS]) + IPOIB_ADDRESS_SIZE - 8, 8);
        link->guid = be64toh(link->guid);
    }
}

static void read_address(struct nlmsghdr *message, void *context)
{
    const struct ifaddrmsg *header = nlmsg_data(message);
    struct net_state *state = ((struct dump_state *)context)->state;
    struct nlattr *at[IFA_MAX + 1];
    struct ifa_cacheinfo lifetimes = { 0 };
    struct net_object *object;
    unsigned flags;

    if ((header->ifa_family != AF_INET && header->ifa_family != AF_INET6) ||
        nlmsg_parse(message, sizeof(*header), at, IFA_MAX, NULL) < 0)
        return;
    flags = at[IFA_FLAGS] ? attr_number(at[IFA_FLAGS]) : header->ifa_flags;
    nla_memcpy(&lifetimes, at[IFA_CACHEINFO], sizeof(lifetimes));
    object = APPEND(&state->objects);
    object->kind = NET_OBJECT_ADDRESS;
    object->link = net_name_at(state, (int)header->ifa_index);
    object->subnet = subnet_in(at[IFA_LOCAL] ? at[IFA_LOCAL] : at[IFA_ADDRESS], header->ifa_family,
                               header->ifa_prefixlen);
    object->via = address_in(at[IFA_ADDRESS]);
    if (address_equal(&object->via, &object->subnet.address))
        object->via = (struct address){ 0 };
    object->leased = !(flags & IFA_F_PERMANENT);
    object->automatic =
        header->ifa_family == AF_INET6 &&
        (header->ifa_scope != RT_SCOPE_UNIVERSE || (object->leased && header->ifa_prefixlen < 128));
    object->tentative = flags & IFA_F_TENTATIVE;
    object->duplicate = flags & IFA_F_DADFAILED;
    object->extras = (struct net_object_extras){
        .flags = flags & (IFA_F_NOPREFIXROUTE | IFA_F_NODAD),
        .valid_for = lifetimes.ifa_valid,
        .preferred_for = lifetimes.ifa_prefered,
        .scope = header->ifa_scope,
        .label = name_in(at[IFA_LABEL]),
    };
}

static void read_paths(const struct dump_state *reading, const struct nlattr *paths,
                       struct net_object route)
{
    for (struct rtnexthop *path = NULL; (path = next_nexthop(paths, path));) {
        route.link = net_name_at(reading->state, path->rtnh_ifindex);
        route.via = address_in(nla_find((struct nlattr *)RTNH_DATA(path),
                                        path->rtnh_len - (int)sizeof(*path), RTA_GATEWAY));
        route.extras.flags = path->rtnh_flags & RTNH_F_ONLINK;
        *APPEND(&reading->state->objects) = route;
    }
}

static void read_route(struct nlmsghdr *message, void *context)
{
    const struct rtmsg *header = nlmsg_data(message);
    const struct dump_state *reading = context;
    struct nlattr *at[RTA_MAX + 1];
    struct net_object route = { NET_OBJECT_ROUTE };
    bool dead_end = header->rtm_type == RTN_BLACKHOLE || header->rtm_type == RTN_UNREACHABLE ||
                    header->rtm_type == RTN_PROHIBIT || header->rtm_type == RTN_THROW;
    bool by_kernel = header->rtm_protocol == RTPROT_KERNEL || header->rtm_protocol == RTPROT_RA;
    bool beyond_an_object;

    if ((header->rtm_family != AF_INET && header->rtm_family != AF_INET6) ||
        (header->rtm_type != RTN_UNICAST && (!dead_end || by_kernel)) ||
        (header->rtm_flags & RTM_F_CLONED) ||
        nlmsg_parse(message, sizeof(*header), at, RTA_MAX, NULL) < 0)
        return;
    beyond_an_object = dead_end || at[RTA_MULTIPATH] || at[RTA_VIA] || at[RTA_ENCAP] ||
                       header->rtm_tos || header->rtm_src_len;
    if (!dead_end)
        route.link = net_name_at(reading->state, (int)attr_number(at[RTA_OIF]));
    route.subnet = subnet_in(at[RTA_DST], header->rtm_family, header->rtm_dst_len);
    route.via = address_in(at[RTA_GATEWAY]);
    route.table = at[RTA_TABLE] ? attr_number(at[RTA_TABLE]) : header->rtm_table;
    route.metric = attr_number(at[RTA_PRIORITY]);
    route.automatic = by_kernel || beyond_an_object || !ifname_is_set(route.link);
    route.extras = (struct net_object_extras){
        .flags = header->rtm_flags & RTNH_F_ONLINK,
        .scope = header->rtm_scope,
        .protocol = header->rtm_protocol,
        .source = address_in(at[RTA_PREFSRC]),
    };
    if (at[RTA_METRICS] && nla_len(at[RTA_METRICS]) <= (int)sizeof(route.extras.metrics))
        route.extras.metrics_size = (unsigned)nla_memcpy(route.extras.metrics, at[RTA_METRICS],
                                                         sizeof(route.extras.metrics));
    /* A route that uses a nexthop object is not kept, because the kernel refuses its own message
     * for such a route. */
    if (beyond_an_object && !by_kernel &&
        !nlmsg_find_attr(message, sizeof(*header), NEXTHOP_OBJECT))
        route.raw = raw_nlmsg_keep(reading->raw_messages, message, reading->state);
    if (at[RTA_MULTIPATH])
        read_paths(reading, at[RTA_MULTIPATH], route);
    else if (route.raw || !dead_end)
        *APPEND(&reading->state->objects) = route;
}

/* True if the rule selects by source address and nothing else. Any attribute that we do not know
 * counts as a selector, so that those of later kernels are covered too. */
static bool has_only_a_source(struct nlmsghdr *message)
{
    const struct fib_rule_hdr *header = nlmsg_data(message);
    struct nlattr *attribute;
    int left;

    nlmsg_for_each_attr (attribute, message, sizeof(*header), left) {
        int type = nla_type(attribute);

        if (type != FRA_SRC && type != FRA_TABLE && type != FRA_PRIORITY && type != RULE_PROTOCOL &&
            !(type == FRA_SUPPRESS_PREFIXLEN && attr_number(attribute) == UINT32_MAX))
            return false;
    }
    return header->action == FR_ACT_TO_TBL && header->src_len && !header->tos && !header->flags;
}

static void read_rule(struct nlmsghdr *message, void *context)
{
    const struct fib_rule_hdr *header = nlmsg_data(message);
    const struct dump_state *reading = context;
    struct nlattr *at[FRA_MAX + 1];
    struct net_object rule = { NET_OBJECT_RULE };

    if ((header->family != AF_INET && header->family != AF_INET6) ||
        nlmsg_parse(message, sizeof(*header), at, FRA_MAX, NULL) < 0)
        return;
    rule.subnet = subnet_in(at[FRA_SRC], header->family, header->src_len);
    rule.table = at[FRA_TABLE] ? attr_number(at[FRA_TABLE]) : header->table;
    rule.metric = attr_number(at[FRA_PRIORITY]);
    rule.extras.protocol =
        (unsigned char)attr_number(nlmsg_find_attr(message, sizeof(*header), RULE_PROTOCOL));
    if (rule.extras.protocol == RTPROT_KERNEL)
        return;
    if (!has_only_a_source(message))
        rule.raw = raw_nlmsg_keep(reading->raw_messages, message, reading->state);
    *APPEND(&reading->state->objects) = rule;
}

static void resolve_relations(const struct dump_state *reading)
{
    for (size_t i = 0; i < reading->relations.count; i++) {
        const struct link_relation *relation = &reading->relations.items[i];
        struct link *link = &reading->state->links.items[i];
        struct ifname primary = net_name_at(reading->state, relation->primary);

        link->parent = net_name_at(reading->state, relation->parent);
        link->master = net_name_at(reading->state, relation->master);
        memcpy(link->bond.primary, primary.text, sizeof(link->bond.primary));
    }
}

static int read_once(struct netlink *netlink, struct net_state *state, struct error *err)
{
    static const struct {
        int type;
        size_t header_size;
        answer_f *read;
    } dumps[] = {
        { RTM_GETLINK, sizeof(struct ifinfomsg), read_link },
        { RTM_GETADDR, sizeof(struct ifaddrmsg), read_address },
        { RTM_GETROUTE, sizeof(struct rtmsg), read_route },
        { RTM_GETRULE, sizeof(struct fib_rule_hdr), read_rule },
    };
    static const struct ifinfomsg any; /* the longest of those headers */
    struct dump_state reading = { state, request_raw_nlmsgs(netlink) };
    int cause = 0;

    net_free(state);
    for (size_t i = 0; !cause && i < ARRAY_LENGTH(dumps); i++) {
        struct nl_msg *request = request_new(dumps[i].type, NLM_F_DUMP, &any, dumps[i].header_size);

        /* A kernel without policy routing has no rules. */
        if (request_send(netlink, request, dumps[i].read, &reading, err) < 0 &&
            !(dumps[i].type == RTM_GETRULE && errno == EOPNOTSUPP))
            cause = errno;
    }
    resolve_relations(&reading);
    free(reading.relations.items);
    return cause;
}

int netlink_read(struct netlink *netlink, struct net_state *state, struct error *err)
{
    int cause = EINTR;

    for (int attempt = 0; cause == EINTR && attempt < MOST_ATTEMPTS; attempt++)
        cause = read_once(netlink, state, err);
    return cause ? error_prefix(err, "cannot read the network's state") : 0;
}
