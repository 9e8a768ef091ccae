/* fanout.h - jobs on many nodes, a bounded number at a time. */
#pragma once

#include "common/wire/report.h"
#include "engine/settings.h"

struct fanout;

/* One node's share of a run. */
struct assignment {
    struct job job;
    char *qualified_name; /* or NULL */
    char *address;        /* NULL: look up the node's name */
};

/* Each gets the run's context and the node's number, from 0. */
struct fanout_handlers {
    /* Fills the assignment just before the node's turn, so that only a few are held at once.
     * It sets job.node even if it fails, which fails that node alone. */
    int (*assign)(void *context, size_t node, struct assignment *assignment, struct error *err);
    void (*event)(void *context, size_t node, const struct report *report,
                  const struct event *event);
    void (*ended)(void *context, size_t node, const struct report *report);
};

/* Loads the keys, the known hosts and the node programs; no node is touched yet.
 * Release the result with fanout_free(), which accepts NULL. */
struct fanout *fanout_create(const struct settings *settings, bool keeps_output, struct error *err);
void fanout_free(struct fanout *fanout);

/* Returns once "ended" has been called for every node. After SIGINT, SIGTERM or SIGHUP the nodes
 * at work end as failed and the rest as skipped. */
void fanout_run(struct fanout *fanout, size_t nodes, size_t at_once,
                const struct fanout_handlers *handlers, void *context);
