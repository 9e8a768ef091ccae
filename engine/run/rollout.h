/* rollout.h - runs a schedule as a recorded run. The run gets a record, its nodes owe the work
 * until it succeeds, and their updatestatus can be stored. Nodes are numbered from 0, in the
 * order of their names. */
#pragma once

#include "engine/drain/drain.h"
#include "engine/job/targets.h"
#include "engine/run/recorder.h"
#include "engine/run/schedule.h"

struct rollout {
    const struct transport *transport;
    const struct targets *targets;
    struct rollout_policy policy;
    struct run_info info;
    const char *gate;    /* This shell command runs after each wave, and may be NULL. */
    struct drain *drain; /* This is for the same nodes, and may be NULL. */
    /* An earlier gate has rejected these nodes, so they fail unless this run's passes them. The
     * list is sorted, or NULL. */
    const struct strlist *rejected;
    bool stops_on_error, shows_diffs;
    bool stores_status; /* If this is set, each node's result is stored in updatestatus. */

    /* Completes a task just before its node starts, so that only a few tasks are in memory at
     * once. */
    int (*fill)(const void *context, size_t node, struct node_task *task, struct error *err);
    const void *context;
};

struct rollout_observer {
    void (*began)(void *context, size_t nodes, int64_t run); /* "run" is 0 if there is no record. */
    void (*phase)(void *context, const char *phase);
    void (*started)(void *context, size_t node);
    void (*event)(void *context, size_t node, const struct report *report,
                  const struct event *event);
    void (*ended)(void *context, size_t node, const struct report *report);
    void (*tick)(void *context); /* This is called ten times per second. */
    void (*warn)(void *context, const char *text);
    /* A node that had ended in success has turned out to have failed. */
    void (*overruled)(void *context, const struct report *report);
    void *context;
};

/* Runs the rollout. Every node is reported as ended, even if it was skipped. After SIGINT,
 * SIGTERM or SIGHUP, the running nodes end as failed. Returns 0, or -1 with *err set, either
 * before began() and before any node is contacted, or at the end if the nodes' status cannot be
 * stored, their rails turn out to be miscabled, or a gate has given no verdict. The nodes
 * that a gate rejects have failed. */
int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct rollout_observer *observer, struct error *err);
