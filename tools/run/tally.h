/* tally.h - how a run stands: the live line on a terminal, and the closing summary. Both go to
 * standard error. */
#pragma once

#include "common/wire/report.h"
#include "engine/node_buckets.h"

enum { OUTCOME_COUNT = OUTCOME_SKIPPED + 1 };

struct tally {
    const char *changed; /* the word for that outcome */
    size_t nodes, ended, running;
    int64_t run;
    double began;
    char *phase;
    struct strlist by_outcome[OUTCOME_COUNT];
    struct node_bucket *interrupted; /* by cause */
    bool is_live, is_drawn;
};

void tally_init(struct tally *tally, const char *changed);
void tally_free(struct tally *tally);
void tally_count(struct tally *tally, const struct report *report);

/* Erase the live line before anything else is printed. */
void tally_draw(struct tally *tally);
void tally_erase(struct tally *tally);

void tally_summarize(const struct tally *tally, bool dry);

/* The failed and unreachable nodes, at most 100; and not 0 if any was skipped. */
int tally_exit_status(const struct tally *tally);
