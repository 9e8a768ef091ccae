/* verify.h - whether each NIC works, now that it is configured. */
#pragma once

#include "postscripts/network/context/net_context.h"

/* Waits for all missing devices, links and IPv6 address checks together. Returns as a stage's
 * "verify" does: a device that turns up, or an MTU that the fabric lowers, needs a new plan. */
int verify_wait(struct net_context *net_ctx, const struct script_ctx *ctx, struct error *err);

/* Fails the NICs that are still missing or without link, and describes each. */
void verify_report(const struct net_context *net_ctx, struct script_ctx *ctx);
