/* mgmt_path.h - the way between the node and its management node. */
#pragma once

#include "postscripts/network/model/net_config.h"
#include "postscripts/network/model/net_state.h"

struct mgmt_path {
    struct address here, master;
    struct ifname in;  /* the link that holds "here" */
    struct ifname out; /* the link that leads to the master */
    int prefix;        /* of the route that is taken; -1 if there is none */
};

struct mgmt_path mgmt_path_find(const struct net_state *net, const struct address *here,
                                const struct address *master);

/* Whether the link is one of those two, or lies below one. */
bool mgmt_path_uses(const struct mgmt_path *path, const struct net_state *net, struct ifname link);

bool mgmt_path_is_at_risk(const struct mgmt_path *path, const struct net_state *net,
                          const struct net_change *change);

/* Where the master can reach the node once the goal has taken "here" away; else no address. */
struct address mgmt_path_address_after(const struct mgmt_path *path,
                                       const struct net_config *desired);
