/* rollout.h - a run from its first node to its last: in waves, recorded, and stopped by failures or
 * a signal. Nodes count from 0, in the order of their names. */
#pragma once

#include "engine/job/targets.h"
#include "engine/run/recorder.h"

struct rollout_policy {
    size_t fanout;
    size_t canary; /* these go first, and all must succeed; or 0 */
    size_t batch;  /* a batch starts once the last has ended; 0 for all at once */
    bool batch_is_percent;
    size_t max_failures; /* once more have failed, no other starts; SIZE_MAX for no limit */
};

struct rollout {
    const struct targets *targets;
    struct rollout_policy policy;
    struct run_info info;
    bool uses_shell;    /* every assignment is for the login shell */
    bool stores_status; /* in updatestatus */

    /* Completes an assignment just before its turn, so that only a few are held at once. */
    int (*fill)(const void *context, size_t node, struct node_task *task, struct error *err);
    const void *context;
};

struct rollout_observer {
    void (*began)(void *context, size_t nodes, int64_t run); /* "run" is 0 without a record */
    void (*phase)(void *context, const char *phase);
    void (*started)(void *context, size_t node);
    void (*event)(void *context, size_t node, const struct report *report,
                  const struct event *event);
    void (*ended)(void *context, size_t node, const struct report *report);
    void (*tick)(void *context); /* ten times a second */
    void (*warn)(void *context, const char *text);
    void *context;
};

/* Every node ends, if only as skipped. After SIGINT, SIGTERM or SIGHUP those at work end as failed.
 * It fails before "began", with no node touched, or at the end if their status cannot be stored. */
int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct rollout_observer *observer, struct error *err);
