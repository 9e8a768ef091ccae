/* progress.h - shows a run's progress: a live status line on a terminal, and the summary at the
 * end. Both go to standard error. */
#pragma once

#include "common/wire/report.h"
#include "engine/node_buckets.h"

enum { OUTCOME_COUNT = OUTCOME_SKIPPED + 1 };

/* Supplies the end of the live line. describe() returns NULL, or a text for the caller to free. */
struct progress_detail {
    char *(*describe)(const void *context);
    const void *context;
};

struct progress {
    const char *changed; /* This word is shown for OUTCOME_CHANGED. */
    size_t nodes, ended, running;
    int64_t run;
    double began;
    char *phase;
    struct strlist by_outcome[OUTCOME_COUNT];
    struct node_bucket *interrupted; /* The interrupted nodes are grouped by reason. */
    bool is_live, is_drawn;
    struct progress_detail detail; /* This may be empty. */
};

void progress_init(struct progress *progress, const char *changed);
void progress_free(struct progress *progress);
/* Counts a node that has ended. */
void progress_count(struct progress *progress, const struct report *report);
/* Counts anew a node that was counted as a success. */
void progress_recount(struct progress *progress, const struct report *report);

/* These draw and erase the live line. Erase it before printing anything else. */
void progress_draw(struct progress *progress);
void progress_erase(struct progress *progress);

void progress_summarize(const struct progress *progress, bool dry);

/* Returns the number of failed and unreachable nodes, at most 100. If there are none but a node
 * was skipped, it returns 1. */
int progress_exit_status(const struct progress *progress);
