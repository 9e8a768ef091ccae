/* link_in_use.h - who would notice if a rail went away for a moment. */
#pragma once

#include "postscripts/network/kernel/ports.h"

/* "LNet uses it", or the like; NULL for a link that is idle or not InfiniBand. The caller frees it.
 */
char *link_user(const struct net_state *net, const struct ports *ports, struct ifname name);

/* The same for a whole adapter: a process that has it open. */
char *adapter_user(const char *adapter);
