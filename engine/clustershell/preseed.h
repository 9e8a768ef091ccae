/* preseed.h - implements --via clustershell.
 *
 * Before a run, the node program and the content that the nodes have in common are copied into the
 * nodes' caches through their service nodes, so that the data travels to each service node only
 * once. The run does not rely on this: each node verifies what it has and asks for the rest. */
#pragma once

#include "engine/run/rollout.h"

/* Fills the caches of the nodes that are behind service nodes, and appends a summary for the user
 * to *notes. Nodes that cannot be reached are only noted. Fails if ClusterShell cannot be run or
 * the content cannot be read. */
int clustershell_preseed(const struct settings *settings, const struct rollout *rollout,
                         struct strlist *notes, struct error *err);
