/* drain.h - keeps Slurm's jobs off the nodes of a rollout while it works on them.
 *
 * A thread of its own talks to Slurm, so that a slow slurmctld never holds up the nodes at work.
 * Only drain_create() and drain_finish() block. Nodes are numbered as in the list of names. */
#pragma once

#include "common/wire/report.h"
#include "engine/drain/drain_plan.h"

struct drain;

/* The work leaves nothing of what some runs did to these nodes, so it may resume those that the
 * runs have left drained. For nodes->items[i], these are the first counts[i] of "runs". */
struct drain_takeover {
    const struct strlist *nodes; /* This is sorted, or NULL if there are no such runs. */
    const int64_t *runs;
    const size_t *counts;
};

struct drain_request {
    const char *state_dir;
    const char *work; /* any text that is equal for runs of the same work; it is not kept */
    const char *subcommand, *user;
    enum drain_effect effect;
    unsigned idle_seconds;
    struct drain_takeover takeover;
};

/* Fails if Slurm does not answer or lacks one of the nodes. It changes nothing. The arguments must
 * outlive the result. Release it with drain_free(), which accepts NULL. */
struct drain *drain_create(const struct drain_request *request, const struct strlist *names,
                           struct error *err);
void drain_free(struct drain *drain);

/* Call this once, before the calls below. After a failure here, every node is refused. */
void drain_start(struct drain *drain, int64_t run);

/* A node that gets no work is not drained, but is resumed if an earlier run of the work has left it
 * drained. */
void drain_enlist(struct drain *drain, size_t node, bool gets_no_work);

/* Returns 1 if the node is idle, and then counts it as at work; 0 if it must wait; or -1. */
int drain_take(struct drain *drain, size_t node, struct error *err);

/* Resumes a node that has succeeded or was not touched, and leaves any other drained. Returns true
 * if drain_collect() will report the node. "was_started" is false if no transport had the node. A
 * second call, with a failure, drains a resumed node again by the end of drain_finish(). */
bool drain_release(struct drain *drain, size_t node, const struct report *report, bool was_started);

/* Reports a node that has been released and is now as it should stay. *fault has a kind if that did
 * not work. Returns false if there is no such node. */
bool drain_collect(struct drain *drain, size_t *node, struct error *fault);

/* Appends what the user should be told now, such as which nodes wait for their jobs. */
void drain_take_notes(struct drain *drain, struct strlist *notes);

/* From now on it waits neither for a slurmd nor for a slurmctld that fails to answer. */
void drain_hurry(struct drain *drain);

/* Stops the thread, and appends a line "RANGE: TEXT" for the nodes that stay drained. */
void drain_finish(struct drain *drain, struct strlist *lines);
