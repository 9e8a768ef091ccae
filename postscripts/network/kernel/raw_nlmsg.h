/* raw_nlmsg.h - rules and routes that an item cannot describe, kept as the kernel told them so that
 * they can be put back. Private to this folder. */
#pragma once

#include "postscripts/network/kernel/request.h"

/* All zero is empty. */
struct raw_nlmsgs {
    struct raw_nlmsg **items;
    size_t count;
};

/* Equal rules or routes yield the same pointer, which lasts as long as "all". */
const struct raw_nlmsg *raw_nlmsg_keep(struct raw_nlmsgs *all, const struct nlmsghdr *message,
                                       const struct net_state *state) NEVER_NULL;
void raw_nlmsgs_free(struct raw_nlmsgs *all);

/* The request that adds it again. NULL if one of its links is gone. */
struct nl_msg *raw_nlmsg_request(const struct raw_nlmsg *raw, struct error *err);

/* Steps through the paths of an RTA_MULTIPATH attribute, from NULL to NULL. */
struct rtnexthop *next_nexthop(const struct nlattr *paths, struct rtnexthop *previous);
