/* diffs.h - implements --diff: it compares the versions that the nodes send (common/wire/diff.h)
 * with diff(1), and prints each distinct diff once, under the range of its nodes. */
#pragma once

#include "common/wire/event.h"

struct diffs;

/* Fails unless diff(1) is installed. */
int diffs_check_program(struct error *err);

/* "nodes" is the number of nodes in the run. diffs_finish() frees the result. */
struct diffs *diffs_create(size_t nodes, bool for_json) NEVER_NULL;

/* Takes an EVENT_DIFF, which may come from a hostile node. */
void diffs_take(struct diffs *diffs, size_t node, const char *name, const struct event *event);

/* Moves the node's diffs into its object for --json, and returns that. "diffs" may be NULL. */
json_t *diffs_add_to_json(struct diffs *diffs, size_t node, json_t *object);

/* Prints the diffs, unless they are for --json. Accepts NULL. */
void diffs_finish(struct diffs *diffs);
