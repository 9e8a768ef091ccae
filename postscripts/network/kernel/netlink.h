/* netlink.h - the kernel's network state, read and changed through libnl's core. libnl-route has
 * no IPoIB or bonding attributes, so the messages are put together here. */
#pragma once

#include "postscripts/network/model/net_state.h"

struct netlink;

/* Release the result with netlink_close(), which accepts NULL. */
struct netlink *netlink_open(struct error *err);
void netlink_close(struct netlink *netlink);

/* Replaces *state. An item's "verbatim" lasts until netlink_close(). */
int netlink_read(struct netlink *netlink, struct net_state *state, struct error *err);

/* On failure errno is the kernel's answer. */
int netlink_change(struct netlink *netlink, const struct net_change *change, struct error *err);

/* Returns when a link or an IPv6 address may have changed, or at the deadline. The first call
 * only subscribes and returns at once, so that no change is missed between a read and a wait. */
int netlink_wait(struct netlink *netlink, double deadline, struct error *err);
