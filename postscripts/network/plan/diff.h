/* diff.h - plans the steps that turn the present network into a desired one, or back into an
 * earlier one. The "change" of each step is a struct net_change. */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/model/net_config.h"
#include "postscripts/network/model/net_state.h"
#include "postscripts/runner/plan.h"

/* Appends the steps that lead from "now" to "config". A link whose MTU is 0 in "config" keeps the
 * MTU that it has. */
void diff_plan(const struct net_state *now, const struct net_config *config, struct plan *plan);

/* Appends the steps that take these resources, and the links on top of them, from "now" back to
 * "before". */
void rollback_plan(const struct net_config *desired, const struct net_state *before,
                   const struct net_state *now, const struct strlist *resources, struct plan *plan);

/* Applies a change to a model of the network, with the side effects that it has in the kernel
 * (simulate.c). The model need not be perfect: what it misses shows at the next reading, and only
 * costs another round of steps. */
void simulate_change(struct net_state *state, const struct net_change *change);
