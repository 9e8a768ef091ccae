/* verify.h - whether each NIC works, now that it is configured. */
#pragma once

#include "postscripts/network/task.h"

/* Waits for all missing devices, links and IPv6 address checks together. Returns as a stage's
 * "verify" does: a device that turns up, or an MTU that the fabric lowers, needs a new plan. */
int verdict_await(struct task *task, const struct script_ctx *ctx, struct error *err);

/* Fails the NICs that are still missing or without link, and describes each. */
void verdict_give(const struct task *task, struct script_ctx *ctx);
