/* hardware_limits.h - a mode or an MTU that the hardware will not give. The goal then settles for
 * what it does give, so that runs converge, and remembers what was refused. */
#pragma once

#include "postscripts/network/task.h"

/* Applies a change of mode or MTU. Returns as a stage's "apply" does. */
int unmet_try(struct task *task, const struct change *change, struct error *err);

/* The fabric lowers an MTU when the link joins it. Returns whether the goal had to give way. */
bool unmet_settle_clamped(struct task *task, const struct script_ctx *ctx);

void unmet_report(const struct task *task, struct script_ctx *ctx);
