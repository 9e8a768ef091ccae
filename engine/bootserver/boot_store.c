/* Stores the boots' statuses, proofs and run records. One tick writes all that is due together. */
#include "common/clock.h"
#include "db/cluster/cluster.h"
#include "engine/bootserver/internal.h"

enum { MOST_LATE_RECORDS = 256 }; /* This many records may wait for runs.db. */

void boot_store_later(struct boot_node *boot_node, const char *status)
{
    struct boot_queue *queue = boot_node->queue;

    if (!queue->unsaved.count)
        queue->saved_at = clock_now();
    if (!boot_node->is_unsaved)
        *APPEND(&queue->unsaved) = boot_node;
    boot_node->is_unsaved = true;
    boot_node->status = status ? status : boot_node->status;
}

void boot_store_reported(struct boot_node *boot_node, const struct event *event)
{
    event_get_statuses(event, &boot_node->reported);
    if (!boot_node->reported.count)
        return;
    boot_store_later(boot_node, NULL);
    if (pairs_get(&boot_node->reported, ""))
        boot_node->status = NULL;
}

void boot_store_nodes(struct boot_queue *queue, enum db_mode mode)
{
    struct error err;
    struct db *db;

    if (!queue->unsaved.count)
        return;
    db = db_open(queue->settings->state_dir, mode, &err);
    for (size_t i = 0; db && i < queue->unsaved.count; i++) {
        const struct boot_node *boot_node = queue->unsaved.items[i];

        boot_record_store(db, name_of(boot_node), &boot_node->record);
        prover_store(boot_node->prover, db);
        cluster_set_reported(db, name_of(boot_node), &boot_node->reported);
        if (boot_node->status)
            cluster_set_status(db, "status",
                               &(struct node_status){ name_of(boot_node), boot_node->status }, 1);
    }
    if (db)
        rail_tracker_store(&queue->rails, db);
    if (db && db_commit(db, NULL, &err) == 0) {
        rail_tracker_stored(&queue->rails);
        FOR_EACH (boot_node, &queue->unsaved) {
            (*boot_node)->is_unsaved = false;
            (*boot_node)->status = NULL;
            pairs_free(&(*boot_node)->reported);
            prover_stored((*boot_node)->prover);
        }
        queue->unsaved.count = 0;
    } else if (err.kind != ERR_TIMEOUT || clock_now() > queue->saved_at + CLOSING_SECONDS) {
        log_error(queue, "cannot store the nodes' status", &err);
    }
    db_close(db);
    FOR_EACH (boot_node, &queue->unsaved)
        prover_not_stored((*boot_node)->prover);
}

static void finish_record(struct boot_queue *queue, struct recorder *recorder)
{
    struct error err;

    if (recorder_finish(recorder, &err) < 0)
        log_error(queue, "cannot record a boot", &err);
}

int64_t boot_store_end_run(struct boot_node *boot_node)
{
    struct boot_queue *queue = boot_node->queue;
    struct recorder *recorder = boot_node->recorder;
    bool is_written;
    int64_t id;

    boot_node->recorder = NULL;
    recorder_mark_end(recorder);
    /* The log names the run, so a record that has no number yet is written at once. */
    is_written = !recorder_id(recorder) && recorder_try_to_end(recorder);
    id = recorder_id(recorder);
    if (is_written || queue->late_records.count >= MOST_LATE_RECORDS)
        finish_record(queue, recorder);
    else
        *APPEND(&queue->late_records) = recorder;
    return id;
}

void boot_store_runs(struct boot_queue *queue, bool progress_too, bool for_the_last_time)
{
    struct recorders due = { 0 };
    size_t kept = 0;

    FOR_EACH (recorder, &queue->late_records)
        *APPEND(&due) = *recorder;
    for (const struct boot_node *boot_node = queue->in_state[BOOT_STATE_PUSHING]; boot_node;
         boot_node = boot_node->next)
        if (progress_too || !recorder_id(boot_node->recorder))
            *APPEND(&due) = boot_node->recorder;
    recorder_flush_together(&due);
    free(due.items);

    FOR_EACH (recorder, &queue->late_records) {
        if (recorder_try_to_end(*recorder) || for_the_last_time)
            finish_record(queue, *recorder);
        else
            queue->late_records.items[kept++] = *recorder;
    }
    queue->late_records.count = kept;
}
