/* transport.h - how one node's task is carried out: over SSH, by a local program, or otherwise.
 *
 * A transport knows nothing of pacing, records, retry or printing. It turns a task into events and
 * a final report, and the scheduler and its callers supply the rest. docs/architecture.md describes
 * how to add one. */
#pragma once

#include <ev.h>

#include "common/wire/report.h"
#include "engine/job/node_task.h"
#include "engine/settings.h"

/* These get the context that the node was started with. A transport calls them only from the event
 * loop, and never from within start() or interrupt(). */
struct transport_handlers {
    /* The report has already taken the event. */
    void (*event)(void *context, const struct report *report, const struct event *event);

    /* This is called exactly once for each node, last. The session is gone when it returns. */
    void (*ended)(void *context, const struct report *report);
};

struct transport {
    const char *name; /* The debug log shows this. */

    /* Loads what all nodes share, and returns it as the "state" of the calls below, or NULL after
     * an error. It must not touch a node. The arguments outlive the state. */
    void *(*open)(struct ev_loop *loop, const struct settings *settings,
                  const struct transport_handlers *handlers, struct error *err);

    /* This is called once every session has ended. */
    void (*close)(void *state);

    /* Starts work on one node without blocking, and returns its session. It cannot fail: a failure
     * is reported through ended(). The task outlives the session. */
    void *(*start)(void *state, const struct node_task *task, void *context);

    /* Makes the session end soon, as failed. It may be called more than once. */
    void (*interrupt)(void *session);

    /* Allows the transport to spread its sessions over threads. This may be NULL. */
    void (*use_cores)(void *state);

    /* Appends the warnings that have arisen since the last call. This may be NULL. */
    void (*take_warnings)(void *state, struct strlist *warnings);
};

/* This runs the task's job through the node program, over SSH. */
extern const struct transport ssh_agent_transport;

/* This runs the task's "shell" command through the node's login shell, over SSH. */
extern const struct transport ssh_shell_transport;

/* This runs the task's "local" program on the management node. It loads no SSH keys. */
extern const struct transport local_transport;
