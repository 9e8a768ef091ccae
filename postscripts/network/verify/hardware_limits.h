/* hardware_limits.h - a mode or an MTU that the hardware will not give. The goal then settles for
 * what it does give, so that runs converge, and remembers what was refused. */
#pragma once

#include "postscripts/network/context/net_context.h"

/* Applies a change of mode or MTU. Returns as a stage's "apply" does. */
int hardware_limits_try(struct net_context *net_ctx, const struct net_change *change,
                        struct error *err);

/* The fabric lowers an MTU when the link joins it. Returns whether the goal had to give way. */
bool hardware_limits_accept_clamped(struct net_context *net_ctx, const struct script_ctx *ctx);

void hardware_limits_report(const struct net_context *net_ctx, struct script_ctx *ctx);
