#include "postscripts/network/kernel/raw_nlmsg.h"

#include <net/if.h>
#include <string.h>

#include <linux/fib_rules.h>

struct raw_nlmsg {
    struct nl_msg *message;
    struct {
        /* by name for each next hop, since a recreated link has a new index */
        struct ifname *items;
        size_t count;
    } links;
    struct ifname only_link; /* the link of a route with a single next hop */
};

struct rtnexthop *next_nexthop(const struct nlattr *paths, struct rtnexthop *previous)
{
    struct rtnexthop *path;
    long left;

    if (!paths)
        return NULL;
    path = previous ? RTNH_NEXT(previous) : nla_data(paths);
    left = (char *)nla_data(paths) + nla_len(paths) - (char *)path;
    return left >= (long)sizeof(*path) && RTNH_OK(path, left) ? path : NULL;
}

static struct nlattr *of_route(struct nlmsghdr *message, int attribute)
{
    return message->nlmsg_type == RTM_NEWROUTE
               ? nlmsg_find_attr(message, sizeof(struct rtmsg), attribute)
               : NULL;
}

/* Copies the message into a new request, with room for one more numeric attribute. */
static struct nl_msg *copy_of(const struct nlmsghdr *message, int flags)
{
    struct nl_msg *copy = nlmsg_alloc_size(NLMSG_ALIGN(message->nlmsg_len) +
                                           (size_t)nla_total_size(sizeof(uint32_t)));

    if (!copy || !nlmsg_put(copy, NL_AUTO_PORT, NL_AUTO_SEQ, message->nlmsg_type, 0, flags) ||
        nlmsg_append(copy, nlmsg_data(message), (size_t)nlmsg_datalen(message), NLMSG_ALIGNTO) < 0)
        out_of_memory();
    return copy;
}

/* Clears the status that the kernel reports but does not accept in a request, such as "link
 * down". */
static void clear_status(struct nlmsghdr *message)
{
    const struct nlattr *paths = of_route(message, RTA_MULTIPATH);
    struct nlattr *usage;

    if (message->nlmsg_type == RTM_NEWRULE) {
        ((struct fib_rule_hdr *)nlmsg_data(message))->flags &= FIB_RULE_INVERT;
        return;
    }
    ((struct rtmsg *)nlmsg_data(message))->rtm_flags &= RTNH_F_ONLINK;
    for (struct rtnexthop *path = NULL; (path = next_nexthop(paths, path));)
        path->rtnh_flags &= RTNH_F_ONLINK;
    usage = nlmsg_find_attr(message, sizeof(struct rtmsg), RTA_CACHEINFO);
    if (usage)
        memset(nla_data(usage), 0, (size_t)nla_len(usage));
}

const struct raw_nlmsg *raw_nlmsg_keep(struct raw_nlmsgs *all, const struct nlmsghdr *message,
                                       const struct net_state *state)
{
    struct nl_msg *copy = copy_of(message, 0);
    struct nlmsghdr *own = nlmsg_hdr(copy);
    const struct nlattr *paths = of_route(own, RTA_MULTIPATH), *link = of_route(own, RTA_OIF);
    struct raw_nlmsg *raw;

    clear_status(own);
    FOR_EACH (known, all) {
        const struct nlmsghdr *other = nlmsg_hdr((*known)->message);

        if (other->nlmsg_len == own->nlmsg_len && memcmp(other, own, own->nlmsg_len) == 0) {
            nlmsg_free(copy);
            return *known;
        }
    }
    raw = *APPEND(all) = xcalloc(1, sizeof(*raw));
    raw->message = copy;
    if (link)
        raw->only_link = net_name_at(state, (int)nla_get_u32(link));
    for (struct rtnexthop *path = NULL; (path = next_nexthop(paths, path));)
        *APPEND(&raw->links) = net_name_at(state, path->rtnh_ifindex);
    return raw;
}

void raw_nlmsgs_free(struct raw_nlmsgs *all)
{
    FOR_EACH (raw, all) {
        nlmsg_free((*raw)->message);
        free((*raw)->links.items);
        free(*raw);
    }
    free(all->items);
    *all = (struct raw_nlmsgs){ 0 };
}

static int find_link(struct ifname name, int *index, struct error *err)
{
    *index = (int)if_nametoindex(name.text);
    return *index ? 0 : error_errno(err, "%s", name.text);
}

static int renew_indexes(struct nlmsghdr *request, const struct raw_nlmsg *raw, struct error *err)
{
    const struct nlattr *only = of_route(request, RTA_OIF);
    struct rtnexthop *path = NULL;

    FOR_EACH (link, &raw->links) {
        path = next_nexthop(of_route(request, RTA_MULTIPATH), path);
        if (path && find_link(*link, &path->rtnh_ifindex, err) < 0)
            return -1;
    }
    return only ? find_link(raw->only_link, nla_data(only), err) : 0;
}

/* NLM_F_EXCL is not used, because the kernel would mistake the rule for an existing one that merely
 * has more selectors. An IPv6 multipath route replaces whatever remains of its own next hops. */
struct nl_msg *raw_nlmsg_request(const struct raw_nlmsg *raw, struct error *err)
{
    struct nlmsghdr *kept = nlmsg_hdr(raw->message);
    bool replaces = raw->links.count && ((struct rtmsg *)nlmsg_data(kept))->rtm_family == AF_INET6;
    struct nl_msg *request =
        copy_of(kept, NLM_F_ACK | NLM_F_CREATE | (replaces ? NLM_F_REPLACE : NLM_F_APPEND));

    /* The kernel does not report a priority of 0, and would choose another if the request had
     * none. */
    if (kept->nlmsg_type == RTM_NEWRULE &&
        !nlmsg_find_attr(kept, sizeof(struct fib_rule_hdr), FRA_PRIORITY))
        attr_put_number(request, FRA_PRIORITY, 0);
    if (renew_indexes(nlmsg_hdr(request), raw, err) == 0)
        return request;
    nlmsg_free(request);
    return NULL;
}

struct nl_msg *raw_nlmsg_removal(const struct raw_nlmsg *raw)
{
    struct nl_msg *request = copy_of(nlmsg_hdr(raw->message), NLM_F_ACK);
    struct nlmsghdr *header = nlmsg_hdr(request);

    header->nlmsg_type = header->nlmsg_type == RTM_NEWRULE ? RTM_DELRULE : RTM_DELROUTE;
    return request;
}
