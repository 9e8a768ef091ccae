/* drift.h - remembers how each node differs from its definition, as --check has found.
 *
 * Drift is kept for each script with its arguments. It ends when that script passes a check or
 * succeeds in a real run or a boot, whatever else the job holds. It also ends when a run does the
 * part of the work that the script came from, and the script is no longer in it. Drift is kept even
 * after the record of its run has been pruned. */
#pragma once

#include "db/runs/runs.h"

struct drift {
    char *script;
    struct strlist differences;
    int64_t run;        /* the latest run that has seen it */
    double since, seen; /* when it was first and last seen, in seconds since 1970 */
};

/* A zeroed struct is an empty list. */
struct drifts {
    struct drift *items;
    size_t count;
};

/* Appends a node's drift, sorted by script. Free the list even after a failure. */
int runs_drift(struct runs *runs, const char *node, struct drifts *drifts, struct error *err);

/* Forgets the drift of these sorted nodes, or of all if "nodes" is NULL. Appends those that had any
 * to *forgotten. */
int runs_forget_drift(struct runs *runs, const struct strlist *nodes, struct strlist *forgotten,
                      struct error *err);

/* Copies the node's drift to the name "to", in preparation for a rename. */
int runs_copy_drift(struct runs *runs, const char *node, const char *to, struct error *err);

void drifts_free(struct drifts *drifts);
