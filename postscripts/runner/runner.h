/* runner.h - runs a job on the node.
 *
 * The runner takes the node's lock, so that only one job runs at a time, and then runs each script
 * in its own process. It reports progress as events. */
#pragma once

#include "common/wire/job.h"
#include "postscripts/runner/context.h"

/* The destination of the job's events. "send" returns -1 once the receiver has gone. The running
 * script then continues to its end, because half a change is worse than a whole one, but no further
 * script starts. */
struct event_sink {
    int (*send)(void *context, const struct event *event);
    /* These implement watchdog_arm() and watchdog_confirm(), and return the same results. */
    int (*arm)(void *context, const struct event *watchdog, struct error *err);
    int (*confirm)(void *context, struct error *err);
    void *context;
    /* Reads the next frame of the content that a NEED event asked for; the frame is valid until the
     * next call. This is NULL if there is no management node to fetch from. */
    int (*receive)(void *context, struct frame *frame, struct error *err);
};

/* What the runner calls around a job's scripts. It holds the node's lock during every call.
 * "index" is the script's place in the job. After a hook fails, no further script starts. */
struct job_hooks {
    /* Is called once the site's scripts are in place. It sets *state, which the others receive. */
    int (*begin)(void **state, const struct job *job, const char *program,
                 const struct event_sink *sink, struct error *err);

    /* Returns true if the script must not run now, and then gives its output and FINISH event. */
    bool (*try_skip)(void *state, size_t index, struct buffer *output, struct event *finish);

    int (*before_script)(void *state, size_t index, struct error *err);
    void (*on_output)(void *state, const struct event *output);

    /* May change *finish, or free it so that the script has no result. */
    int (*after_script)(void *state, size_t index, struct event *finish, struct error *err);

    /* Is called even if "begin" failed, and frees the state. "whole" is true if every script has
     * had its turn, or the job has stopped on an error as it was asked to. */
    int (*end)(void *state, bool whole, struct error *err);
};

/* All that the runner needs from the rest of the program. main() supplies it. */
struct runner_ops {
    /* Each of these two is called in a child process, and fills a FINISH event. The first runs one
     * script of any kind. The second puts the site's scripts into JOB_TREE. */
    void (*execute)(struct script_ctx *ctx, struct event *finish);
    void (*install_scripts)(struct script_ctx *ctx, struct event *finish);

    /* Keeps the running program from being removed from the cache. */
    int (*keep_program)(const char *program, struct error *err);

    const struct job_hooks *hooks;
};

/* Runs the job and sends its events to the sink, ending with an END event. "program" is this
 * program's name in the cache, or NULL if it does not run from there. */
void runner_run(const struct runner_ops *ops, const struct job *job, const char *program,
                const struct event_sink *sink);
