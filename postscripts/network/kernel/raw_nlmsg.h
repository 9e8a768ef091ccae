/* raw_nlmsg.h - keeps the kernel's own message for a rule or a route that a net_object cannot
 * describe, so that it can be restored exactly. Only the files of this directory use it. */
#pragma once

#include "postscripts/network/kernel/request.h"

/* A zeroed struct is an empty list. */
struct raw_nlmsgs {
    struct raw_nlmsg **items;
    size_t count;
};

/* Stores a copy of the message. Equal rules or routes get the same pointer, which stays valid until
 * "all" is freed. */
const struct raw_nlmsg *raw_nlmsg_keep(struct raw_nlmsgs *all, const struct nlmsghdr *message,
                                       const struct net_state *state) NEVER_NULL;
void raw_nlmsgs_free(struct raw_nlmsgs *all);

/* Returns the request that adds the rule or route again, or NULL if one of its links no longer
 * exists. */
struct nl_msg *raw_nlmsg_request(const struct raw_nlmsg *raw, struct error *err);

/* Returns the request that removes a rule or route that the kernel has just reported. */
struct nl_msg *raw_nlmsg_removal(const struct raw_nlmsg *raw) NEVER_NULL;

/* Steps through the next hops of an RTA_MULTIPATH attribute. Pass NULL to get the first; NULL is
 * returned after the last. */
struct rtnexthop *next_nexthop(const struct nlattr *paths, struct rtnexthop *previous);
