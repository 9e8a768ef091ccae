/* schedule.h - the one loop that decides when each node of a command starts, whatever the
 * transport.
 *
 * It keeps at most "fanout" nodes running, and works in waves: the nodes that owe only a gate, the
 * canaries, and then each batch or all other nodes. It starts no more nodes after too many failures
 * or a signal. A node that was unreachable has had nothing done to it, so it is no canary and
 * counts as no failure here. Nodes are numbered from 0 and start in the order of batches.h, except
 * that others may pass one that has to wait. It stores nothing: rollout.h adds the run record and
 * the nodes' status. */
#pragma once

#include "engine/run/batches.h"
#include "engine/run/transport.h"

/* What a handler answers when the schedule asks whether it may go on. After SCHEDULE_WAIT the
 * question is repeated after each tick. SCHEDULE_STOP comes with an error. */
enum schedule_answer { SCHEDULE_STOP = -1, SCHEDULE_WAIT, SCHEDULE_GO };

/* Nodes whose work has ended, but whose result is not final or has turned into a failure. */
struct schedule_backlog {
    size_t pending, failed;
};

/* Only prepare() and ended() are required. */
struct schedule_handlers {
    /* Fills an empty task just before the node's turn, so that only a few are held at once. It must
     * set job.node even if it fails, which ends that node as failed. If the failure has set
     * names.awaited, the node keeps its place in the fan-out instead, and is prepared again. */
    int (*prepare)(void *context, size_t node, struct node_task *task, struct error *err);

    /* The transport is open and no node has been touched. A failure ends the schedule. Signals are
     * not handled yet, so Ctrl-C can still end a wait here. */
    int (*begin)(void *context, struct error *err);

    /* This follows begin(). From here on every node ends, even after a signal. */
    void (*began)(void *context);

    /* A phase is a text such as "canary", "batch 2 of 5", "stopped: ..." or "done". */
    void (*phase)(void *context, const char *phase);

    /* The node has become part of the present wave. */
    void (*enlisted)(void *context, size_t node);
    /* SCHEDULE_STOP ends the node without its work: as skipped if the error is a timeout, and
     * otherwise as failed. */
    enum schedule_answer (*may_start)(void *context, size_t node, struct error *err);
    struct schedule_backlog (*backlog)(void *context);
    /* These nodes were the wave of that phase, and have not stopped the schedule. SCHEDULE_STOP
     * does. */
    enum schedule_answer (*wave_ended)(void *context, const char *phase, const size_t *nodes,
                                       size_t count, struct error *err);
    void (*interrupted)(void *context);

    void (*started)(void *context, size_t node);
    void (*event)(void *context, size_t node, const struct report *report,
                  const struct event *event);

    /* This is called once for every node, including those that never started. */
    void (*ended)(void *context, size_t node, const struct report *report);

    void (*tick)(void *context); /* This is called SCHEDULE_TICKS_A_SECOND times a second. */
    void (*warn)(void *context, const char *text);

    /* All nodes have ended, and signals are still handled. Its result is the schedule's. */
    int (*finish)(void *context, struct error *err);
};

enum { SCHEDULE_TICKS_A_SECOND = 10 };

struct schedule {
    const struct transport *transport;
    size_t count;
    struct rollout_policy policy;

    /* With this, SIGINT, SIGTERM and SIGHUP end the running nodes as failed and skip the rest.
     * Without it they end the process, which suits a command that has nothing to record. */
    bool handles_signals;

    const struct schedule_handlers *handlers;
    void *context;
    struct strlist *warnings; /* If this is not NULL, the transport's warnings are added to it. */
};

/* Fails only if the transport cannot be opened, or if begin() or finish() fails. A node's failure
 * is reported through ended(). */
int schedule_run(const struct settings *settings, const struct schedule *schedule,
                 struct error *err);
