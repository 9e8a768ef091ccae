/* mgmt_path.h - the network path between the node and its management node. A change that may break
 * this path is made under the watchdog. */
#pragma once

#include "postscripts/network/model/net_config.h"
#include "postscripts/network/model/net_state.h"

struct mgmt_path {
    struct address here, master;
    struct ifname in;  /* the link that holds "here" */
    struct ifname out; /* the link that leads to the master */
    int prefix;        /* the prefix length of the route in use; -1 if there is none */
};

/* Finds the links that the path uses. "here" is the node's address, and "master" is the management
 * node's. */
struct mgmt_path mgmt_path_find(const struct net_state *net, const struct address *here,
                                const struct address *master);

/* True if the link is "in" or "out", or lies below one of them. */
bool mgmt_path_uses(const struct mgmt_path *path, const struct net_state *net, struct ifname link);

/* True if the change could break the path. */
bool mgmt_path_is_at_risk(const struct mgmt_path *path, const struct net_state *net,
                          const struct net_change *change);

/* If the desired state removes the address "here", returns the address at which the management node
 * can reach the node afterwards. Otherwise the result is unset. */
struct address mgmt_path_address_after(const struct mgmt_path *path,
                                       const struct net_config *desired);
