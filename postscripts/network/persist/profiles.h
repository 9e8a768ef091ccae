/* profiles.h - what a network manager is to bring up at boot: the ledger, a link at a time. */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/model/net_config.h"

struct profile {
    struct link link;
    unsigned controls;
    struct net_objects objects;

    /* Others configure the link, and Railyard only adds to it, such as routes or links on top. */
    bool foreign;
    bool holds_ip; /* the node's own, so the name servers go here */
    int index;     /* of the live link, or 0 */
};

/* Lower links first. All zero is empty. */
struct profiles {
    struct profile *items;
    size_t count;
};

void profiles_build(struct profiles *profiles, const struct net_config *ledger,
                    const struct net_state *net, const struct address *ip);
void profiles_free(struct profiles *profiles);

const struct profile *profiles_find(const struct profiles *profiles, struct ifname name);

/* Whether one of them has an address in any subnet of the list, which commas divide. */
bool profiles_overlap(const struct profiles *profiles, const char *addresses);

/* Whether the manager is to create it. */
bool profile_is_virtual(const struct profile *profile);
