/* rollback.h - the way back from a goal. */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/net_config.h"
#include "postscripts/runner/plan.h"

/* The steps that return these subjects, and what lies on them, from "now" to "before". */
void rollback_plan(const struct net_config *desired, const struct net_state *before,
                   const struct net_state *now, const struct strlist *resources, struct plan *plan);
