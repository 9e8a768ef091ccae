/* status_fabric.h - shows in "railyard status" what "railyard fabric" last found. */
#pragma once

#include "engine/health/cluster_health.h"

/* Appends nothing if there is no fault. */
void status_fabric_describe(const struct cluster_health *cluster, struct buffer *text);
json_t *status_fabric_json(const struct node_health *node) NEVER_NULL;
