/* verbatim.h - rules and routes that an item cannot describe, kept as the kernel told them so that
 * they can be put back. Private to this folder. */
#pragma once

#include "postscripts/network/kernel/request.h"

/* All zero is empty. */
struct verbatims {
    struct verbatim **items;
    size_t count;
};

/* Equal rules or routes yield the same pointer, which lasts as long as "all". */
const struct verbatim *verbatim_keep(struct verbatims *all, const struct nlmsghdr *message,
                                     const struct net_state *state) NEVER_NULL;
void verbatims_free(struct verbatims *all);

/* The request that adds it again. NULL if one of its links is gone. */
struct nl_msg *verbatim_request(const struct verbatim *verbatim, struct error *err);

/* Steps through the paths of an RTA_MULTIPATH attribute, from NULL to NULL. */
struct rtnexthop *next_path(const struct nlattr *paths, struct rtnexthop *previous);
