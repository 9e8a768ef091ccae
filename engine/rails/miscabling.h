/* miscabling.h - puts into words what the comparison of all nodes' rails has found. */
#pragma once

#include "engine/rails/rail_tracker.h"

/* Appends the sentences for one node, each once. */
void miscabling_describe(const struct rail_records *rails, struct strlist *sentences);

/* Judges the tracker's reports, and returns true if a second reading of their nodes is needed. */
bool miscabling_judge(struct rail_tracker *tracker);

/* Takes a judged tracker, and the sorted reports of a run's nodes. It appends a line "RANGE: TEXT"
 * for each fault that no node has reported itself. For each of the run's nodes on which such a
 * fault concerns a required rail, it appends the node and the text to *failed. */
void miscabling_find_news(const struct rail_tracker *tracker, const struct railed_nodes *reports,
                          struct strlist *lines, struct pairs *failed);
