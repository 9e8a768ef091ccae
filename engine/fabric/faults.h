/* faults.h - keeps the faults of the latest sweeps, for "railyard status". */
#pragma once

#include "common/json.h"
#include "db/store/db.h"

struct survey;

/* Replaces the faults of the swept fabrics, and of the selected nodes' rails on them. */
void fabric_faults_store(const struct survey *survey, struct db *db);

/* Returns a new array of objects with "kind", "text" and "time", and for a node with "nic". If
 * "node" is NULL, these are the faults that belong to no node. "status_time" is that of the node: a
 * node that has booted since it was missing is no longer taken to be. */
json_t *fabric_faults_read(struct db *db, const char *node, const char *status_time) NEVER_NULL;
