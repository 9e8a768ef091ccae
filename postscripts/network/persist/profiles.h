/* profiles.h - regroups the ledger into one profile per link. A profile is what a network manager
 * must bring up on that link at boot, in a form that does not depend on the manager. */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/model/net_config.h"

struct profile {
    struct link link;
    unsigned controls;
    struct net_objects objects;

    /* The link is unmanaged: others configure it, and Railyard only adds routes to it or links on
     * top of it. */
    bool foreign;
    bool holds_ip; /* it has the node's own address, so it also gets the name servers */
    int index;     /* the kernel's index of the link, or 0 if it does not exist */
};

/* Each link comes after the links below it. A zeroed struct is an empty list. */
struct profiles {
    struct profile *items;
    size_t count;
};

void profiles_build(struct profiles *profiles, const struct net_config *ledger,
                    const struct net_state *net, const struct address *ip);
void profiles_free(struct profiles *profiles);

const struct profile *profiles_find(const struct profiles *profiles, struct ifname name);

/* True if any profile has an address in one of the subnets in the comma-separated list. */
bool profiles_overlap(const struct profiles *profiles, const char *addresses);

/* True if the network manager must create the link. */
bool profile_is_virtual(const struct profile *profile);
