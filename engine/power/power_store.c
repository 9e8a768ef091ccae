#include "engine/power/power_store.h"

#include <utlist.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/bootserver/boot_record.h"
#include "engine/image/keys.h"

/* A node cannot be switched on without its approval, while the rest is not worth a long wait. */
enum { APPROVAL_WAIT_SECONDS = FILE_LOCK_SECONDS, OTHER_WAIT_SECONDS = 5 };

static const double gather_seconds = 0.02, retry_seconds = 0.1;

/* If the node has called since its approval, the boot server has newer knowledge than the write. */
static bool is_overtaken(struct db *db, const struct power_write *write)
{
    return !text_equal(boot_record_latest(db, write->bmc->node).text, write->earlier_boot.text);
}

static void store_status(struct db *db, const struct power_write *write)
{
    const char *name = write->bmc->node;

    if (node_is_diskless(db, name) &&
        (text_equal(write->status, STATUS_POWERING_OFF) || !is_overtaken(db, write)))
        cluster_set_status(db, "status", &(struct node_status){ name, write->status }, 1);
}

/* An approval from nodeset or from the administrator is for a boot that is still to come. */
static void end_boot(struct db *db, const char *node)
{
    const struct approval approval = approval_load(db, node);

    if (text_equal(approval.by, "rpower") || text_equal(approval.by, "rinstall"))
        approval_remove(db, node);
}

static void apply(struct db *db, struct power_write *write)
{
    const char *node = write->bmc->node;

    if (write->bmc->is_unsaved)
        bmc_store(db, write->bmc);
    if (write->approver) {
        write->earlier_boot = boot_record_latest(db, node);
        write->earlier_approval = approval_load(db, node);
        approval_give(db, node, write->approver);
    }
    if (write->withdraws_approval && write->earlier_approval.given && !is_overtaken(db, write))
        approval_store(db, node, &write->earlier_approval);
    else if (write->withdraws_approval)
        approval_remove(db, node);
    if (write->ends_boot)
        end_boot(db, node);
    if (write->status)
        store_status(db, write);
}

static int commit_queue(const struct power_store *store, struct error *err)
{
    struct db *db = db_open(store->state_dir, DB_TRY_UPDATE, err);
    int result;

    if (!db)
        return -1;
    for (struct power_write *write = store->queue; write; write = write->next)
        apply(db, write);
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}

static void wake_in(struct power_store *store, double seconds)
{
    if (ev_is_active(&store->timer))
        return;
    ev_timer_set(&store->timer, seconds, 0);
    ev_timer_start(store->loop, &store->timer);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct power_store *store = timer->data;
    struct error err;
    const int result = commit_queue(store, &err);
    struct power_write *tried = store->queue, *write, *next;

    (void)events;
    ev_now_update(loop);
    store->queue = NULL;
    DL_FOREACH_SAFE (tried, write, next) {
        if (result < 0 && err.kind == ERR_TIMEOUT && clock_now() < write->deadline) {
            DL_APPEND(store->queue, write);
            wake_in(store, retry_seconds);
        } else {
            write->is_queued = false;
            write->done(write, result < 0 ? &err : NULL);
        }
    }
}

void power_store_init(struct power_store *store, struct ev_loop *loop, const char *state_dir)
{
    *store = (struct power_store){ .loop = loop, .state_dir = state_dir };
    ev_init(&store->timer, on_timer);
    store->timer.data = store;
}

void power_store_add(struct power_store *store, struct power_write *write)
{
    write->deadline = clock_now() + (write->approver ? APPROVAL_WAIT_SECONDS : OTHER_WAIT_SECONDS);
    write->is_queued = true;
    DL_APPEND(store->queue, write);
    wake_in(store, gather_seconds);
}

void power_store_cancel(struct power_store *store, struct power_write *write)
{
    if (write->is_queued)
        DL_DELETE(store->queue, write);
    write->is_queued = false;
    if (!store->queue)
        ev_timer_stop(store->loop, &store->timer);
}
