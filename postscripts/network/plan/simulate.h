/* simulate.h - what the kernel does with a change, played on a struct net_state. */
#pragma once

#include "postscripts/network/change.h"

/* Good enough to plan with. What it misses shows at the next reading, and costs another round. */
void simulate_change(struct net_state *state, const struct net_change *change);
