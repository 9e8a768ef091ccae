/* report.h - one node's result, put together from its events.
 * A node has succeeded only once END has followed a good FINISH of every script. */
#pragma once

#include "common/wire/event.h"
#include "common/wire/job.h"

enum { REPORT_OUTPUT_LIMIT = 16 << 20 }; /* for a node; past it, the middle is left out */

struct script_report {
    char *name;
    enum outcome outcome; /* SKIPPED until it starts, FAILED until it finishes */
    bool finished;
    int code;
    double seconds;
    char *cause;
    json_t *details;
    struct buffer head, tail; /* of its output */
    size_t printed;
};

struct report {
    char *node;
    enum job_mode mode;
    enum outcome outcome; /* FAILED until the end */
    char *cause;          /* of the first failure */
    struct {
        struct script_report *items;
        size_t count;
    } scripts;
    size_t started; /* how many of the scripts */
    bool ended;
    bool keeps_output;
};

void report_init(struct report *report, const struct job *job, bool keeps_output);

/* Fails if the event is out of order. */
int report_take(struct report *report, const struct event *event, struct error *err);

/* Ends a report for which no END came. */
void report_abandon(struct report *report, enum outcome outcome, const char *cause);

/* The script that started last, or NULL. */
const struct script_report *report_current(const struct report *report);

/* Appends the line that --json prints. */
void report_to_json(const struct report *report, struct buffer *line);
void report_free(struct report *report);
