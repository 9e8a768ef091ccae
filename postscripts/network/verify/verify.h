/* verify.h - checks that each NIC works after it has been configured, and reports its state. */
#pragma once

#include "postscripts/network/context/net_context.h"

/* Waits, under one deadline, for missing devices, for links, and for IPv6 duplicate address
 * detection. Returns VERIFY_AGAIN if a new plan is needed, because a device has appeared or the
 * fabric has lowered an MTU. Otherwise returns VERIFY_DONE, or -1. */
int verify_wait(struct net_context *net_ctx, const struct script_ctx *ctx, struct error *err);

/* Fails each NIC that is still missing or has no link, and adds a summary of each NIC to the
 * result. */
void verify_report(const struct net_context *net_ctx, struct script_ctx *ctx);
