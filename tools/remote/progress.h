/* progress.h - how a run stands: the live line on a terminal, and the closing summary. Both go to
 * standard error. */
#pragma once

#include "common/wire/report.h"
#include "engine/node_buckets.h"

enum { OUTCOME_COUNT = OUTCOME_SKIPPED + 1 };

struct progress {
    const char *changed; /* the word for that outcome */
    size_t nodes, ended, running;
    int64_t run;
    double began;
    char *phase;
    struct strlist by_outcome[OUTCOME_COUNT];
    struct node_bucket *interrupted; /* by cause */
    bool is_live, is_drawn;
};

void progress_init(struct progress *progress, const char *changed);
void progress_free(struct progress *progress);
void progress_count(struct progress *progress, const struct report *report);

/* Erase the live line before anything else is printed. */
void progress_draw(struct progress *progress);
void progress_erase(struct progress *progress);

void progress_summarize(const struct progress *progress, bool dry);

/* The failed and unreachable nodes, at most 100; and not 0 if any was skipped. */
int progress_exit_status(const struct progress *progress);
