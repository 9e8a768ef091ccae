/* records.h - what the verbs that read run records share. */
#pragma once

#include "common/json.h"
#include "db/runs/owed.h"
#include "db/runs/runs.h"

/* "word" is a run's number, or "last" or NULL for the newest. Free *found after a failure too. */
int records_find(struct runs *runs, const char *word, struct run_records *found, struct error *err);

/* "going", "ended" or "abandoned". */
const char *records_state(const struct run_record *run);

/* "unknown" for a node whose end an abandoned run did not record. */
const char *records_result(const struct run_record *run, const struct node_record *node);

/* The run with the number of nodes for each result. The caller releases it. */
json_t *records_run_to_json(const struct run_record *run,
                            const struct node_records *nodes) NEVER_NULL;

/* A result as people read it. */
const char *records_word(const struct run_record *run, const char *result);

/* "3 changed, 1 failed". The caller frees it. */
char *records_counts(const struct run_record *run, const struct node_records *nodes) NEVER_NULL;

/* What it was, when, its phase and its counts. */
void records_print_heading(const struct run_record *run, const struct node_records *nodes);

/* The run, its command and user, and the nodes that owe its work. The caller
 * releases it. */
json_t *records_owed_to_json(const struct owed_work *work) NEVER_NULL;

/* The same on one line. */
void records_print_owed(const struct owed_work *work, const char *indent);
