/* fanout.h - keeps track of the nodes that one transport is working on, on the caller's event loop.
 * It does not decide when a node starts. Commands leave that to schedule.h; only the boot server,
 * whose nodes arrive one by one, uses this module directly. */
#pragma once

#include "engine/run/transport.h"

struct fanout;

/* Opens the transport without contacting any node, or returns NULL with *err set. Once no node
 * is running, free the result with fanout_free(), which accepts NULL. */
struct fanout *fanout_create(struct ev_loop *loop, const struct settings *settings,
                             const struct transport *transport,
                             const struct transport_handlers *handlers, struct error *err);
void fanout_free(struct fanout *fanout);

/* Allows the transport to use threads. Call this before the first node starts. Handlers may then
 * run in any thread, but never two at once. */
void fanout_use_cores(struct fanout *fanout);

/* Appends the transport's warnings since the last call. */
void fanout_take_warnings(struct fanout *fanout, struct strlist *warnings);

/* Starts a node. The fan-out takes ownership of the task and leaves *task empty. "context" is
 * passed to the handlers. */
void fanout_start(struct fanout *fanout, struct node_task *task, void *context);
/* Returns the number of running nodes. */
size_t fanout_busy(const struct fanout *fanout);

/* Makes all running nodes end soon, as failed. */
void fanout_interrupt(struct fanout *fanout);

/* Raises the limit on open files to fit "at_once" nodes, and returns how many nodes the
 * resulting limit allows. */
size_t fanout_reserve_fds(size_t at_once);
