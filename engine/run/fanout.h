/* fanout.h - work on many nodes at once, on the caller's event loop. */
#pragma once

#include <ev.h>

#include "common/wire/report.h"
#include "engine/job/node_task.h"
#include "engine/settings.h"

struct fanout;

/* Called from the loop, with the context that the node was started with. */
struct fanout_handlers {
    void (*event)(void *context, const struct report *report, const struct event *event);
    void (*ended)(void *context, const struct report *report);
};

/* Loads the keys, the known hosts and, for jobs, the node programs; no node is touched yet.
 * Release the result with fanout_free(), which accepts NULL, once no node is at work. */
struct fanout *fanout_create(struct ev_loop *loop, const struct settings *settings, bool for_jobs,
                             const struct fanout_handlers *handlers, struct error *err);
void fanout_free(struct fanout *fanout);

/* As ssh_client_use_cores. */
void fanout_use_cores(struct fanout *fanout);

/* As ssh_client_take_warnings. */
void fanout_take_warnings(struct fanout *fanout, struct strlist *warnings);

/* Takes over the assignment. */
void fanout_start(struct fanout *fanout, struct node_task *task, void *context);
size_t fanout_busy(const struct fanout *fanout);

/* The nodes at work end soon, as failed. */
void fanout_interrupt(struct fanout *fanout);

/* Raises the limit on open files for that many nodes at once, and returns how many it allows. */
size_t fanout_reserve_fds(size_t at_once);
