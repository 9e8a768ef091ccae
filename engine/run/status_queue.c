#include "engine/run/status_queue.h"

void status_queue_add(struct status_queue *queue, size_t node, const char *updatestatus)
{
    if (queue->stores_updatestatus)
        *APPEND(&queue->updates) = (struct node_status){ queue->names->items[node], updatestatus };
}

void status_queue_add_reported(struct status_queue *queue, size_t node, const struct event *event)
{
    if (!queue->reported)
        queue->reported = xcalloc(queue->names->count, sizeof(*queue->reported));
    event_get_statuses(event, &queue->reported[node]);
    queue->has_reported = queue->has_reported || queue->reported[node].count;
}

static void forget_reported(struct status_queue *queue)
{
    for (size_t i = 0; queue->has_reported && i < queue->names->count; i++)
        pairs_free(&queue->reported[i]);
    queue->has_reported = false;
}

static int store_reported(struct status_queue *queue, enum db_mode mode, struct error *err)
{
    struct db *db = db_open(queue->state_dir, mode, err);
    int result;

    for (size_t i = 0; db && i < queue->names->count; i++)
        cluster_set_reported(db, queue->names->items[i], &queue->reported[i]);
    result = db ? db_commit(db, NULL, err) : -1;
    db_close(db);
    if (result == 0)
        forget_reported(queue);
    return result;
}

int status_queue_store(struct status_queue *queue, enum db_mode mode, struct error *err)
{
    if (queue->has_reported && store_reported(queue, mode, err) < 0)
        return error_prefix(err, "cannot store the status that a script has reported");
    if (queue->updates.count &&
        cluster_write_status(queue->state_dir, mode, "updatestatus", queue->updates.items,
                             queue->updates.count, err) < 0)
        return error_prefix(err, "cannot store updatestatus");
    queue->updates.count = 0;
    return 0;
}

void status_queue_free(struct status_queue *queue)
{
    forget_reported(queue);
    free(queue->reported);
    free(queue->updates.items);
}
