/* diff.h - the steps from what the network is to a layout. Each step's change is a struct
 * net_change.
 */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/model/net_config.h"
#include "postscripts/network/model/net_state.h"
#include "postscripts/runner/plan.h"

/* An MTU of 0 in the layout is left as it is. */
void diff_plan(const struct net_state *now, const struct net_config *config, struct plan *plan);

/* The steps that return these subjects, and what lies on them, from "now" to "before". */
void rollback_plan(const struct net_config *desired, const struct net_state *before,
                   const struct net_state *now, const struct strlist *resources, struct plan *plan);

/* Good enough to plan with. What it misses shows at the next reading, and costs another round. */
void simulate_change(struct net_state *state, const struct net_change *change);
