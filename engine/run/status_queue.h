/* status_queue.h - collects the statuses of a rollout's nodes, and stores many at once. */
#pragma once

#include "common/wire/event.h"
#include "db/cluster/cluster.h"

/* To begin, zero the struct and set the first three members. */
struct status_queue {
    const char *state_dir;
    const struct strlist *names;
    bool stores_updatestatus;

    struct {
        struct node_status *items;
        size_t count;
    } updates;
    struct pairs *reported; /* These are each node's statuses from updateflag.awk. */
    bool has_reported;
};

/* "updatestatus" must outlive the queue. */
void status_queue_add(struct status_queue *queue, size_t node, const char *updatestatus);

/* Queues the statuses that a script reports in this event, if any. */
void status_queue_add_reported(struct status_queue *queue, size_t node, const struct event *event);

/* After a failure, what was not stored stays queued. */
int status_queue_store(struct status_queue *queue, enum db_mode mode, struct error *err);

void status_queue_free(struct status_queue *queue);
