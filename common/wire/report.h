/* report.h - one node's result, put together from its events.
 * A node has succeeded only once END has followed a good FINISH of every script. */
#pragma once

#include "common/spool.h"
#include "common/wire/event.h"
#include "common/wire/job.h"

struct script_report {
    char *name;
    enum job_part part;
    enum outcome outcome; /* FAILED while it runs; SKIPPED before, and if --check passed it over */
    bool finished;
    int code;
    double seconds;
    char *cause;
    enum failure failure;
    json_t *details;
    uint64_t from, to; /* its part of the output */
};

struct report {
    char *node;
    enum job_mode mode;
    enum outcome outcome; /* FAILED until the end */
    char *cause;          /* of the first failure */
    enum failure failure; /* names that one; FAIL_NONE only if there is no cause */
    struct {
        struct script_report *items;
        size_t count;
    } scripts;
    size_t started; /* how many of the scripts */
    bool ended;
    enum failure cut_short; /* what report_abandon() was given, or FAIL_NONE */
    bool interrupted;       /* by a signal on the management node */
    struct spool output;
};

/* "spool_dir" is as in spool.h. */
void report_init(struct report *report, const struct job *job, const char *spool_dir);

/* Fails if the event is out of order. */
int report_take(struct report *report, const struct event *event, struct error *err);

/* Ends a report for which no END came. */
void report_abandon(struct report *report, enum outcome outcome, enum failure failure,
                    const char *cause);

/* The script that started last, or NULL. */
const struct script_report *report_current(const struct report *report);

/* What --json prints. The caller releases it. */
json_t *report_to_json(const struct report *report) NEVER_NULL;

/* The same for storing: it appends the last "most" bytes of each script's output to *output, and in
 * its place each script has "output_size". report_join_output turns that into the other form; false
 * if it does not fit. */
json_t *report_to_json_apart(const struct report *report, uint64_t most,
                             struct buffer *output) NEVER_NULL;
bool report_join_output(json_t *object, const struct buffer *output);

void report_free(struct report *report);
