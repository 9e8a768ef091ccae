/* preseed.h - --via clustershell: before a run, the node program and the content that its nodes
 * share go into their caches through their service nodes, crossing to each of those once.
 *
 * The run itself trusts none of it: each node verifies what it has, and asks for the rest. */
#pragma once

#include "engine/run/rollout.h"

/* Fails only if ClusterShell cannot be run. What came of it goes to *notes. */
int clustershell_preseed(const struct settings *settings, const struct rollout *rollout,
                         struct strlist *notes, struct error *err);
