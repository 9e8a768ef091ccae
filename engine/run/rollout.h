/* rollout.h - a schedule that counts as a run. It gets a run record, its nodes owe the work until
 * it succeeds, and it can store their updatestatus. Nodes are numbered from 0, in the order of
 * their names. */
#pragma once

#include "engine/job/targets.h"
#include "engine/run/recorder.h"
#include "engine/run/schedule.h"

struct rollout {
    const struct transport *transport;
    const struct targets *targets;
    struct rollout_policy policy;
    struct run_info info;
    bool stores_status; /* If this is set, each node's result is stored in updatestatus. */

    /* Completes a task just before its turn, so that only a few are held at once. */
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
