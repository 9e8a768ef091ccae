/* drain_plan.h - decides from what Slurm shows of a node what --drain does with it next. It does no
 * I/O.
 *
 * Slurm itself remembers who drained a node, in the reason "railyard TAG run N: WORDS". TAG stands
 * for the work. A run resumes only a node with its own reason, and takes over the nodes that a dead
 * or ended run of the same work has left, or the run that it takes back. So --retry needs no other
 * record. */
#pragma once

#include <stdint.h>

#include "common/wire/event.h"
#include "engine/drain/slurm_nodes.h"

#define DRAIN_REASON_START "railyard "

/* What a success leaves of a node's slurmd. */
enum drain_effect {
    DRAIN_KEEPS_RUNNING,
    DRAIN_RESTARTS,    /* Only a node that is off, and stays so, counts as unchanged. */
    DRAIN_SWITCHES_ON, /* Only a node that is on counts as unchanged. No job is harmed. */
    DRAIN_SWITCHES_OFF,
};

enum drain_stage {
    DRAIN_UNLISTED,
    DRAIN_WAITING, /* It is to be drained, or still has jobs. */
    DRAIN_IDLE,
    DRAIN_REFUSED, /* Its work must not start. */
    DRAIN_WORKING,
    DRAIN_BOOTING, /* Its work has succeeded, and slurmd has yet to start again. */
    DRAIN_RESUMING,
    DRAIN_MARKING, /* It stays drained, and is to get the reason in "mark". */
    DRAIN_SETTLED,
};

struct drain_node {
    char *slurm_name;
    enum drain_stage stage;
    double since; /* This is when it began to wait for its jobs or its slurmd. */
    struct {
        const int64_t *items;
        size_t count;
    } undone; /* The work leaves nothing of what these runs did to the node. */
    bool gets_no_work, is_ours, was_taken_over, was_off, has_failed;
    char *slurmd_started;
    char *mark;
    struct error
        *fault; /* If this is set, it says why the node is refused or has not been resumed. */
};

struct drain_rules {
    char tag[9];
    int64_t run;
    enum drain_effect effect;
    unsigned idle_seconds;
    bool (*is_running)(void *context, int64_t run);
    void *context;
};

enum drain_action { DRAIN_NOTHING, DRAIN_DRAIN, DRAIN_RESUME, DRAIN_MARK };

/* Moves the node on by what Slurm shows now, which is NULL if it no longer knows the node. The
 * result of an action is only believed when Slurm shows it. */
enum drain_action drain_plan_step(const struct drain_rules *rules, struct drain_node *node,
                                  const struct slurm_node *shown, double now);

/* Returns the reason of this run with those words, made fit for scontrol. The caller frees it. */
char *drain_plan_reason(const struct drain_rules *rules, const char *words) NEVER_NULL;

/* Moves on a node whose turn has ended. "failure" has the words of its reason if it has failed. */
void drain_plan_release(const struct drain_rules *rules, struct drain_node *node,
                        enum outcome outcome, const char *failure, double now);

/* Returns the seconds until Slurm is asked again, from how long it took to answer and how long
 * nothing has happened. Jobs may run for days, and each reading locks slurmctld's job table. */
unsigned drain_plan_pause(double answer_seconds, double quiet_seconds);

/* Gives up on a node that waits for Slurm. It does nothing to any other. */
void drain_plan_give_up(struct drain_node *node, const struct error *why);
