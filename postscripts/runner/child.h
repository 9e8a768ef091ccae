/* child.h - runs one piece of work in its own process and session.
 *
 * A crash or a hang then fails only that work, and the loss of the SSH connection does not stop it
 * half way. */
#pragma once

#include "postscripts/runner/context.h"
#include "postscripts/runner/runner.h"
#include "postscripts/runner/xcat_log.h"

struct child_task {
    const struct job *job;
    const struct job_script *script;
    void (*work)(struct script_ctx *ctx, struct event *finish);
    const struct event_sink *sink;
    /* This is NULL for work that is not one of the job's scripts. Its output is then discarded. */
    struct log *log;
    const struct job_hooks *hooks; /* These two are set whenever the log is. */
    void *hook_state;
};

/* Runs the task, sends its output to the event sink, and fills a FINISH event that the caller
 * frees. */
void child_run(const struct child_task *task, struct event *finish);
/* Runs work that is not one of the job's scripts, and returns 0 or -1. Its output is discarded, so
 * on failure the work must set the event's cause. */
int child_run_internal(const struct job *job,
                       void (*work)(struct script_ctx *ctx, struct event *finish),
                       const struct event_sink *sink, struct error *err);
