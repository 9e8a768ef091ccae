/* report.h - assembles one node's result from its events, and converts it to JSON.
 *
 * A report starts out as failed. The node has succeeded only when END has arrived after a
 * successful FINISH of every script, so a lost connection can never look like a success. */
#pragma once

#include "common/spool.h"
#include "common/wire/event.h"
#include "common/wire/identity.h"
#include "common/wire/job.h"

struct script_report {
    char *name;
    char *arguments; /* one per line, or NULL; they may be secrets, so the JSON leaves them out */
    bool has_files;  /* It is a built-in that was given files to sync. */
    enum job_part part;
    /* SKIPPED until the script starts, and if --check skipped it. FAILED while it is running. */
    enum outcome outcome;
    bool finished;
    int code;
    double seconds;
    char *cause;
    enum failure failure;
    json_t *details;
    uint64_t from, to; /* the offsets of its output in the report's spool */
};

struct report {
    char *node;
    enum job_mode mode;
    enum outcome outcome; /* FAILED until END arrives */
    char *cause;          /* the reason for the first failure */
    enum failure failure; /* its code; FAIL_NONE only if "cause" is NULL */
    struct {
        struct script_report *items;
        size_t count;
    } scripts;
    size_t started;      /* how many scripts have started */
    bool stops_on_error; /* END may follow a failed script at once */
    bool ended;
    enum failure cut_short; /* the code given to report_abandon(), or FAIL_NONE */
    bool interrupted;       /* a signal on the management node stopped it */
    enum proof proof;       /* how the host has shown that it is the node */
    struct spool output;
};

/* Starts a report for the job. Long output is stored in "spool_dir" (see spool.h). Release the
 * report with report_free(). */
void report_init(struct report *report, const struct job *job, const char *spool_dir);

/* Adds one event to the report. Fails with ERR_PROTOCOL if the event is out of order. */
int report_take(struct report *report, const struct event *event, struct error *err);

/* Ends a report for which no END arrived. "cause" is appended to any earlier cause. */
void report_abandon(struct report *report, enum outcome outcome, enum failure failure,
                    const char *cause);

/* Returns the script that started last, or NULL if none has started. */
const struct script_report *report_current(const struct report *report);

/* Returns the report as --json prints it. The caller releases the object. */
json_t *report_to_json(const struct report *report) NEVER_NULL;

/* Like report_to_json(), but for storing. The last "most" bytes of each script's output are
 * appended to *output, and the script gets "output_size" instead of "output". report_join_output()
 * converts such an object back, and returns false if the sizes do not match the buffer. */
json_t *report_to_json_apart(const struct report *report, uint64_t most,
                             struct buffer *output) NEVER_NULL;
bool report_join_output(json_t *object, const struct buffer *output);

void report_free(struct report *report);
