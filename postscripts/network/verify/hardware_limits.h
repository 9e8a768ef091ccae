/* hardware_limits.h - handles an IPoIB mode or an MTU that the hardware refuses.
 *
 * The desired state is lowered to what the hardware provides, so that the run converges, and it
 * remembers what was refused, so that the run can report it. */
#pragma once

#include "postscripts/network/context/net_context.h"

/* Applies a change of mode or MTU. Returns APPLY_DONE, APPLY_NO_EFFECT or -1, like a stage's
 * "apply". */
int hardware_limits_try(struct net_context *net_ctx, const struct net_change *change,
                        struct error *err);

/* The fabric may lower a link's MTU when the link joins it. This accepts such an MTU into the
 * desired state, and returns true if it did so for any link. */
bool hardware_limits_accept_clamped(struct net_context *net_ctx, const struct script_ctx *ctx);

/* Reports each setting that the hardware refused. */
void hardware_limits_report(const struct net_context *net_ctx, struct script_ctx *ctx);
