/* link_in_use.h - finds out whether interrupting an InfiniBand link would disturb anything, such as
 * Lustre, a mount or a running job. */
#pragma once

#include "postscripts/network/kernel/ports.h"

/* Returns a text such as "LNet uses it", which the caller frees. Returns NULL if the link is idle
 * or is not InfiniBand. */
char *link_user(const struct net_state *net, const struct ports *ports, struct ifname name);

/* Returns a text that names a process that has the adapter open, or NULL. The caller frees it. */
char *adapter_user(const char *adapter);
