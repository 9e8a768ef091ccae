/* miscabling.h - puts into words what the comparison of all nodes' rails has found. */
#pragma once

#include "engine/rails/rail_tracker.h"

/* Appends the sentences for one node, each once. */
void miscabling_describe(const struct rail_records *rails, struct strlist *sentences);

/* Judges a run that has ended. It appends a line "RANGE: TEXT" for each fault that no node has
 * reported itself, and fails if one concerns a required rail of the run's own nodes. */
int miscabling_conclude(struct rail_tracker *tracker, struct strlist *lines, struct error *err);
