/* rollout_state.h - declarations that only the rollout*.c files share. */
#pragma once

#include "engine/run/batch_gate.h"
#include "engine/run/cabling_check.h"
#include "engine/run/rollout.h"
#include "engine/run/status_queue.h"

struct rollout_state {
    const struct settings *settings;
    const struct rollout *rollout;
    const struct rollout_observer *observer;
    struct recorder *recorder;
    struct rail_tracker rails;
    struct status_queue statuses;
    struct node_progress {
        bool was_started;
        bool owes_gate; /* Its work has succeeded, and no gate has passed it. */
        enum outcome outcome;
    } * nodes;
    struct schedule_backlog backlog;
    struct batch_gate gate;
    struct error gate_fault; /* This has a kind if a gate could not be started. */
    unsigned ticks;
};

/* These tell both the observer and the record. The last frees the lines. */
void rollout_enter_phase(const struct rollout_state *state, const char *phase);
void rollout_warn(const struct rollout_state *state, const char *text);
void rollout_warn_of_all(const struct rollout_state *state, struct strlist *lines);

/* rollout_results.c takes each node from the end of its work to its final result. */
void rollout_take_result(struct rollout_state *state, size_t node, const struct report *report);
void rollout_follow_drain(struct rollout_state *state);
int rollout_check_cabling(struct rollout_state *state, struct error *err);

/* Turns a node's success into a failure. With --drain, a node that has been resumed is drained
 * again. */
void rollout_overrule(struct rollout_state *state, size_t node, const struct error *why);

/* rollout_gate.c runs the gate after a wave, and applies its verdict to the nodes. The first is
 * wave_ended() of struct schedule_handlers. The last fails if nodes are left untested and
 * nothing else shows that. It may drain nodes again, so it comes before drain_finish(). */
enum schedule_answer rollout_gate_follow(struct rollout_state *state, const char *phase,
                                         const size_t *nodes, size_t count, struct error *err);
void rollout_gate_interrupt(struct rollout_state *state);
int rollout_gate_finish(struct rollout_state *state, struct error *err);
