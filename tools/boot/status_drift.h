/* status_drift.h - shows in "railyard status" what the nodes' last checks have found to differ. */
#pragma once

#include "engine/health/cluster_health.h"

/* Appends nothing if no node has drifted. */
void status_drift_describe(const struct cluster_health *cluster, struct buffer *text);
json_t *status_drift_json(const struct node_health *node) NEVER_NULL;
