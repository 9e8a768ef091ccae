/* runner.h - a job on the node: the lock, then each script in a process of its own. */
#pragma once

#include "common/wire/job.h"
#include "postscripts/runner/watchdog.h"

/* Where the events go. "send" returns -1 once nobody listens; the script at work then runs to its
 * end, since half a change is worse than a whole one, and no other starts. */
struct event_sink {
    int (*send)(void *context, const struct event *event);
    /* For watchdog_arm and watchdog_confirm, with their results. */
    int (*arm)(void *context, const struct event *watchdog, struct error *err);
    int (*confirm)(void *context, struct error *err);
    void *context;
    /* The next frame of what a NEED asked for, valid until the next call. NULL if nobody sends. */
    int (*receive)(void *context, struct frame *frame, struct error *err);
};

/* "program" is this program's name in the cache, or NULL if it does not run from there. */
void runner_run(const struct job *job, const char *program, const struct event_sink *sink);
