/* reverse.h - the way back from a goal. */
#pragma once

#include "common/strlist.h"
#include "postscripts/network/layout.h"
#include "postscripts/runner/plan.h"

/* The steps that return these subjects, and what lies on them, from "now" to "before". */
void reverse_plan(const struct layout *goal, const struct net_state *before,
                  const struct net_state *now, const struct strlist *resources, struct plan *plan);
