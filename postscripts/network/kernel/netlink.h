/* netlink.h - reads and changes the kernel's network state.
 *
 * It uses only the core of libnl. libnl-route lacks the attributes of IPoIB and bonding, so
 * Railyard builds the messages itself. */
#pragma once

#include "postscripts/network/model/net_state.h"

struct netlink;

/* Release the result with netlink_close(), which accepts NULL. */
struct netlink *netlink_open(struct error *err);
void netlink_close(struct netlink *netlink);

/* Replaces *state with the kernel's present state. The "raw" members of its objects stay valid
 * until netlink_close(). */
int netlink_read(struct netlink *netlink, struct net_state *state, struct error *err);

/* Makes one change. On failure, errno holds the kernel's error. */
int netlink_change(struct netlink *netlink, const struct net_change *change, struct error *err);

/* Returns when a link or an IPv6 address may have changed, or at the deadline. The first call
 * only subscribes and returns at once, so that no change is missed between a read and a wait. */
int netlink_wait(struct netlink *netlink, double deadline, struct error *err);
