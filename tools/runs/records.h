/* records.h - finds and formats run records, for the commands runs and diagnose. */
#pragma once

#include "common/json.h"
#include "db/runs/owed.h"
#include "db/runs/runs.h"

/* Finds one run. "word" is its number; "last" or NULL means the newest. Free *found even after a
 * failure. */
int records_find(struct runs *runs, const char *word, struct run_records *found, struct error *err);

/* Returns the run's state as the output names it: "going", "ended" or "abandoned". */
const char *records_state(const struct run_record *run);

/* Returns the node's result, or "unknown" if the run was abandoned before it recorded one. */
const char *records_result(const struct run_record *run, const struct node_record *node);

/* Returns the run as JSON, with the number of nodes per result. The caller releases it. */
json_t *records_run_to_json(const struct run_record *run,
                            const struct node_records *nodes) NEVER_NULL;

/* Returns the word that text output uses for a result. */
const char *records_word(const struct run_record *run, const char *result);

/* Returns a summary such as "3 changed, 1 failed". The caller frees it. */
char *records_counts(const struct run_record *run, const struct node_records *nodes) NEVER_NULL;

/* Prints the run's command, start time, user, phase and node counts. */
void records_print_heading(const struct run_record *run, const struct node_records *nodes);

/* Returns owed work as JSON: its latest run, command and user, and the nodes that owe it. The
 * caller releases it. */
json_t *records_owed_to_json(const struct owed_work *work) NEVER_NULL;

/* Prints the same facts as one line of text. */
void records_print_owed(const struct owed_work *work, const char *indent);
