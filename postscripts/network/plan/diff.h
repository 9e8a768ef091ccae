/* diff.h - the steps from what the network is to a layout. Each step's change is a struct
 * net_change.
 */
#pragma once

#include "postscripts/network/change.h"
#include "postscripts/network/net_config.h"
#include "postscripts/runner/plan.h"

/* An MTU of 0 in the layout is left as it is. */
void diff_plan(const struct net_state *now, const struct net_config *config, struct plan *plan);
