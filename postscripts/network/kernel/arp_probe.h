/* arp_probe.h - finds another host that has one of this node's IPv4 addresses. It sends the probe
 * of RFC 5227, which changes no host's ARP cache. */
#pragma once

#include "postscripts/network/model/net_state.h"

/* Sets *holder to the other host's MAC, or its port GUID on InfiniBand, or to NULL if none answers.
 * The caller frees it. */
int arp_find_other_holder(const struct net_state *net, const struct link *link,
                          const struct address *address, char **holder, struct error *err);
