/* child.h - one piece of work in a process and session of its own. So a crash or a hang fails only
 * that, and the end of the SSH connection does not stop it half way. */
#pragma once

#include "postscripts/runner/context.h"
#include "postscripts/runner/runner.h"
#include "postscripts/runner/xcat_log.h"

struct child_task {
    const struct job *job;
    const struct job_script *script;
    void (*work)(struct script_ctx *ctx, struct event *finish);
    const struct event_sink *sink;
    struct log *log; /* NULL: it is no script of the job, and what it prints is dropped */
    const struct job_hooks *hooks; /* These two are set whenever the log is. */
    void *hook_state;
};

/* Sends its output to the listener, and fills a FINISH event for the caller to free. */
void child_run(const struct child_task *task, struct event *finish);
/* For work that is no script of the job. What it prints is dropped; it must give a failure's cause.
 */
int child_run_internal(const struct job *job,
                       void (*work)(struct script_ctx *ctx, struct event *finish),
                       const struct event_sink *sink, struct error *err);
