/* run_effects.h - reads from a run's record what the run has done to files, and what else. */
#pragma once

#include "db/runs/runs.h"
#include "engine/node_buckets.h"

/* To begin, zero the struct and set "run". */
struct run_effects {
    const struct run_record *run;
    struct strlist nodes;        /* Files have changed on these, or may have. They are sorted. */
    struct strlist kept;         /* This has a word of common/wire/rollback.h for each of them. */
    struct strlist only_files;   /* Those of them on which nothing else has changed; sorted. */
    struct node_bucket *scripts; /* These scripts have changed, or may have changed, the nodes. */

    /* run_effects_read_retries() sets these. "runs" has this run and the later ones of the same
     * work, the oldest first. Of what the first run_counts[i] did to only_files.items[i], a
     * rollback leaves nothing. */
    struct {
        int64_t *items;
        size_t count;
    } runs;
    size_t *run_counts;
};

/* "chosen" is sorted, or NULL for all nodes of the run. Call run_effects_free() afterwards, even
 * after a failure. */
int run_effects_read(struct runs *runs, const struct strlist *chosen, struct run_effects *effects,
                     struct error *err);

/* Finds the later runs of the same work that have added nothing to what this one did to a node, as
 * when a retry has only repeated the gate. Call this after run_effects_read(). */
int run_effects_read_retries(struct runs *runs, struct run_effects *effects, struct error *err);
void run_effects_free(struct run_effects *effects);
