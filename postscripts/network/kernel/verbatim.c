#include "postscripts/network/kernel/verbatim.h"

#include <net/if.h>
#include <string.h>

#include <linux/fib_rules.h>

struct verbatim {
    struct nl_msg *message;
    struct {
        struct ifname *items; /* of each path: a link that is made anew gets another index */
        size_t count;
    } links;
};

struct rtnexthop *next_path(const struct nlattr *paths, struct rtnexthop *previous)
{
    struct rtnexthop *path;
    long left;

    if (!paths)
        return NULL;
    path = previous ? RTNH_NEXT(previous) : nla_data(paths);
    left = (char *)nla_data(paths) + nla_len(paths) - (char *)path;
    return left >= (long)sizeof(*path) && RTNH_OK(path, left) ? path : NULL;
}

static struct nlattr *paths_in(struct nlmsghdr *message)
{
    return message->nlmsg_type == RTM_NEWROUTE
               ? nlmsg_find_attr(message, sizeof(struct rtmsg), RTA_MULTIPATH)
               : NULL;
}

/* A request of the message's own size, with room for one more number. */
static struct nl_msg *copy_of(const struct nlmsghdr *message, int flags)
{
    struct nl_msg *copy = nlmsg_alloc_size(NLMSG_ALIGN(message->nlmsg_len) +
                                           (size_t)nla_total_size(sizeof(uint32_t)));

    if (!copy || !nlmsg_put(copy, NL_AUTO_PORT, NL_AUTO_SEQ, message->nlmsg_type, 0, flags) ||
        nlmsg_append(copy, nlmsg_data(message), (size_t)nlmsg_datalen(message), NLMSG_ALIGNTO) < 0)
        out_of_memory();
    return copy;
}

/* Clears what the kernel reports but does not take, such as "link down". */
static void clear_status(struct nlmsghdr *message)
{
    const struct nlattr *paths = paths_in(message);
    struct nlattr *usage;

    if (message->nlmsg_type == RTM_NEWRULE) {
        ((struct fib_rule_hdr *)nlmsg_data(message))->flags &= FIB_RULE_INVERT;
        return;
    }
    ((struct rtmsg *)nlmsg_data(message))->rtm_flags &= RTNH_F_ONLINK;
    for (struct rtnexthop *path = NULL; (path = next_path(paths, path));)
        path->rtnh_flags &= RTNH_F_ONLINK;
    usage = nlmsg_find_attr(message, sizeof(struct rtmsg), RTA_CACHEINFO);
    if (usage)
        memset(nla_data(usage), 0, (size_t)nla_len(usage));
}

const struct verbatim *verbatim_keep(struct verbatims *all, const struct nlmsghdr *message,
                                     const struct net_state *state)
{
    struct nl_msg *copy = copy_of(message, 0);
    struct nlmsghdr *own = nlmsg_hdr(copy);
    const struct nlattr *paths = paths_in(own);
    struct verbatim *verbatim;

    clear_status(own);
    FOR_EACH (known, all) {
        const struct nlmsghdr *other = nlmsg_hdr((*known)->message);

        if (other->nlmsg_len == own->nlmsg_len && memcmp(other, own, own->nlmsg_len) == 0) {
            nlmsg_free(copy);
            return *known;
        }
    }
    verbatim = *APPEND(all) = xcalloc(1, sizeof(*verbatim));
    verbatim->message = copy;
    for (struct rtnexthop *path = NULL; (path = next_path(paths, path));)
        *APPEND(&verbatim->links) = net_name_at(state, path->rtnh_ifindex);
    return verbatim;
}

void verbatims_free(struct verbatims *all)
{
    FOR_EACH (verbatim, all) {
        nlmsg_free((*verbatim)->message);
        free((*verbatim)->links.items);
        free(*verbatim);
    }
    free(all->items);
    *all = (struct verbatims){ 0 };
}

/* Not NLM_F_EXCL: the kernel would take a rule for another that only has more selectors. An IPv6
 * route replaces what is left of its own paths. */
struct nl_msg *verbatim_request(const struct verbatim *verbatim, struct error *err)
{
    struct nlmsghdr *kept = nlmsg_hdr(verbatim->message);
    bool replaces =
        verbatim->links.count && ((struct rtmsg *)nlmsg_data(kept))->rtm_family == AF_INET6;
    struct nl_msg *request =
        copy_of(kept, NLM_F_ACK | NLM_F_CREATE | (replaces ? NLM_F_REPLACE : NLM_F_APPEND));
    struct rtnexthop *path = NULL;

    /* Priority 0 is not reported, and without one the kernel would pick another. */
    if (kept->nlmsg_type == RTM_NEWRULE &&
        !nlmsg_find_attr(kept, sizeof(struct fib_rule_hdr), FRA_PRIORITY))
        request_put_number(request, FRA_PRIORITY, 0);
    FOR_EACH (link, &verbatim->links) {
        path = next_path(paths_in(nlmsg_hdr(request)), path);
        if (path && !(path->rtnh_ifindex = (int)if_nametoindex(link->text))) {
            error_errno(err, "%s", link->text);
            nlmsg_free(request);
            return NULL;
        }
    }
    return request;
}
