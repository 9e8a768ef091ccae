#include "engine/bootserver/boot_queue.h"

#include <string.h>

#include "common/debug.h"
#include "common/text.h"
#include "engine/bootserver/internal.h"
#include "engine/bootserver/repeats.h"

enum {
    TICKS_PER_SECOND = 5,
    TICKS_PER_CONNECTION = 50, /* The database is let go this often, however long a push lasts. */
    STARTS_PER_TICK = 64,      /* This limit leaves time to answer calls. */
    BOOTS_IN_A_BURST = 10,     /* After this many boots, a node is allowed one per BOOT_SECONDS. */
    BOOT_SECONDS = 60,
};

/* Returns the node's state, or NULL after logging an error. An idle node's record is read from
 * the database again, because the node may have been renamed or restored since its last boot. */
static struct boot_node *load_boot_node(struct boot_queue *queue, const char *node)
{
    struct boot_node *boot_node = boot_node_named(queue, node);
    struct boot_record record = { 0 };
    struct error err;
    struct db *db;

    if (boot_node && (boot_node->state != BOOT_STATE_IDLE || boot_node->is_unsaved))
        return boot_node;
    db = db_open(queue->settings->state_dir, DB_READ, &err);
    if (db)
        boot_record_load(db, node, &record);
    if (!db || db_status(db, &err) < 0) {
        log_error(queue, node, &err);
        boot_record_free(&record);
        db_close(db);
        return NULL;
    }
    db_close(db);
    if (!boot_node) {
        boot_node = xcalloc(1, sizeof(*boot_node));
        boot_node->queue = queue;
        boot_node->calling = record.boot;
        strlist_add(&boot_node->name, node);
        HASH_ADD_KEYPTR(hh, queue->by_name, name_of(boot_node), strlen(node), boot_node);
    }
    boot_record_free(&boot_node->record);
    boot_node->record = record;
    return boot_node;
}

static bool has_rebooted(const struct boot_node *boot_node)
{
    return !text_equal(boot_node->calling.text, boot_node->record.boot.text);
}

static void activate(struct boot_node *boot_node)
{
    struct boot_queue *queue = boot_node->queue;

    set_state(boot_node, BOOT_STATE_CALLED);
    db_keep_connection(true);
    ev_timer_start(queue->loop, &queue->ticker);
}

const char *boot_queue_take(void *context, const char *node, const struct boot_id *boot)
{
    struct boot_queue *queue = context;
    struct boot_node *boot_node = load_boot_node(queue, node);

    debug_log("%s: called with boot %s", node, boot->text);
    if (!boot_node)
        return NOTIFY_LATER;
    if (!text_equal(boot->text, boot_node->calling.text)) {
        if (!ratelimit_take(&boot_node->new_boots, BOOTS_IN_A_BURST, BOOT_SECONDS))
            return NOTIFY_LATER;
        boot_node->calling = *boot;
        if (boot_node->state == BOOT_STATE_QUEUED)
            set_state(boot_node, BOOT_STATE_CALLED);
    }
    if (boot_node->state != BOOT_STATE_IDLE)
        return NOTIFY_TAKEN;
    if (!has_rebooted(boot_node) && (boot_node->record.done || clock_now() < boot_node->not_before))
        return boot_node->record.done ? NOTIFY_DONE : NOTIFY_LATER;
    activate(boot_node);
    return NOTIFY_TAKEN;
}

void boot_queue_look_for_repeats(struct boot_queue *queue, bool unfinished_too)
{
    queue->looks_for_repeats = true;
    queue->looks_for_unfinished = queue->looks_for_unfinished || unfinished_too;
    ev_timer_start(queue->loop, &queue->ticker);
}

/* Appends the idle nodes that are due for another push. Returns how many others must end their
 * present push first, or -1. */
static int find_repeats(const struct boot_queue *queue, struct strlist *due, struct error *err)
{
    struct db *db = db_open(queue->settings->state_dir, DB_READ, err);
    struct strlist nodes = { 0 };
    int busy = 0;

    if (!db)
        return -1;
    repeats_find_requested(db, &nodes);
    if (queue->looks_for_unfinished)
        repeats_find_unfinished(db, &nodes);
    strlist_sort_unique(&nodes);
    FOR_EACH (node, &nodes) {
        const struct boot_node *boot_node = boot_node_named(queue, *node);

        if (boot_node && (boot_node->state != BOOT_STATE_IDLE || boot_node->is_unsaved))
            busy++;
        else
            strlist_add(due, *node);
    }
    strlist_free(&nodes);
    busy = db_status(db, err) < 0 ? -1 : busy;
    db_close(db);
    return busy;
}

/* If the database is locked, or a node is busy, the next tick looks again. */
static void start_repeats(struct boot_queue *queue)
{
    struct strlist due = { 0 }, accepted = { 0 };
    struct error err;
    int busy = find_repeats(queue, &due, &err);

    if (busy >= 0 && due.count &&
        repeats_accept(queue->settings->state_dir, &due, &accepted, &err) < 0)
        busy = -1;
    if (busy < 0 && err.kind != ERR_TIMEOUT)
        log_error(queue, "cannot read the approvals", &err);
    FOR_EACH (node, &accepted) {
        struct boot_node *boot_node = load_boot_node(queue, *node);

        if (boot_node) {
            queue->log("%s: approved; pushing again", *node);
            boot_node->calling = boot_node->record.boot;
            boot_node->tries = 0;
            boot_node->not_before = 0;
            activate(boot_node);
        }
    }
    queue->looks_for_repeats = busy != 0;
    queue->looks_for_unfinished = queue->looks_for_unfinished && busy < 0;
    strlist_free(&due);
    strlist_free(&accepted);
}

static void admit_node(struct boot_node *boot_node, struct db *db)
{
    bool first_sight = !*boot_node->record.boot.text, is_new = has_rebooted(boot_node);

    if (is_new) {
        boot_record_begin(&boot_node->record, &boot_node->calling);
        boot_node->tries = 0;
        boot_node->not_before = 0;
        boot_node->queue->log("%s: boot %s", name_of(boot_node), boot_node->calling.text);
    }
    boot_policy_free(&boot_node->policy);
    boot_policy_read(&boot_node->policy, db, name_of(boot_node), boot_node->status,
                     &boot_node->record, first_sight);
    if (is_new)
        boot_store_later(boot_node, "postbooting");
    set_state(boot_node, BOOT_STATE_QUEUED);
}

static void admit_called_nodes(struct boot_queue *queue)
{
    struct db *db = NULL;
    struct error err;

    for (size_t count = 0; queue->in_state[BOOT_STATE_CALLED] && count < STARTS_PER_TICK; count++) {
        db = db ? db : db_open(queue->settings->state_dir, DB_READ, &err);
        if (!db) {
            log_error(queue, "cannot read the definitions", &err);
            return;
        }
        admit_node(queue->in_state[BOOT_STATE_CALLED], db);
    }
    db_close(db);
}

static bool has_addresses(struct boot_queue *queue, const struct boot_node *boot_node)
{
    bool has_all = true;

    FOR_EACH (name, &boot_node->policy.names)
        has_all = address_cache_is_ready(queue->masters, *name) && has_all;
    return has_all;
}

static void start_queued(struct boot_queue *queue)
{
    size_t busy = fanout_reloader_busy(queue->reloader);
    struct strlist nodes = { 0 };

    /* Nodes that start together share work, so a full server waits for a few places to be free. */
    if (busy + queue->at_once / 16 > queue->at_once)
        return;
    for (const struct boot_node *boot_node = queue->in_state[BOOT_STATE_QUEUED];
         boot_node && nodes.count < STARTS_PER_TICK && busy + nodes.count < queue->at_once;
         boot_node = boot_node->next)
        if (clock_now() >= boot_node->not_before && has_addresses(queue, boot_node))
            strlist_add(&nodes, name_of(boot_node));
    strlist_sort(&nodes);
    if (nodes.count)
        boot_push_start(queue, &nodes);
    strlist_free(&nodes);
}

static void close_pushes(struct boot_queue *queue)
{
    struct boot_node *boot_node, *next;

    DL_FOREACH_SAFE (queue->in_state[BOOT_STATE_CLOSING], boot_node, next) {
        if (boot_node->is_unsaved && clock_now() < boot_node->closing_until)
            continue;
        boot_push_release_builder(boot_node->shared);
        boot_node->shared = NULL;
        set_state(boot_node, has_rebooted(boot_node) || boot_node->tries_again ? BOOT_STATE_CALLED
                                                                               : BOOT_STATE_IDLE);
    }
}

static bool has_active_nodes(const struct boot_queue *queue)
{
    for (int state = 0; state < BOOT_STATE_COUNT; state++)
        if (queue->in_state[state])
            return true;
    return false;
}

static void log_warnings(struct boot_queue *queue)
{
    struct strlist warnings = { 0 };

    fanout_reloader_take_warnings(queue->reloader, &warnings);
    FOR_EACH (warning, &warnings)
        if (ratelimit_take(&queue->warnings, 5, 10))
            queue->log("%s", *warning);
    strlist_free(&warnings);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct boot_queue *queue = timer->data;

    (void)events;
    db_keep_connection(true);
    log_warnings(queue);
    if (queue->looks_for_repeats)
        start_repeats(queue);
    admit_called_nodes(queue);
    boot_store_runs(queue, queue->ticks % TICKS_PER_SECOND == 0, false);
    boot_store_nodes(queue, DB_TRY_UPDATE);
    close_pushes(queue);
    ev_now_update(loop);
    start_queued(queue);
    queue->ticks++;
    db_keep_connection(has_active_nodes(queue) && queue->ticks % TICKS_PER_CONNECTION);
    ev_now_update(loop);
    /* The timer restarts from now, so that the SSH sessions get time to run even after a slow
     * tick. */
    if (has_active_nodes(queue) || queue->unsaved.count || queue->late_records.count ||
        queue->looks_for_repeats)
        ev_timer_again(loop, timer);
    else
        ev_timer_stop(loop, timer);
}

struct boot_queue *boot_queue_create(struct ev_loop *loop, const struct settings *settings,
                                     void (*log)(const char *format, ...), struct error *err)
{
    struct boot_queue *queue = xmalloc(sizeof(*queue));

    *queue = (struct boot_queue){ loop, settings, log,
                                  fanout_reloader_create(loop, settings, &boot_push_handlers, err),
                                  .ticker.data = queue };
    if (!queue->reloader) {
        free(queue);
        return NULL;
    }
    queue->masters = address_cache_create(loop);
    /* Each push may also read a file, and incoming calls need descriptors too. */
    queue->at_once = (fanout_reserve_fds(3 * (size_t)settings->ssh.fanout) + 2) / 3;
    ev_timer_init(&queue->ticker, on_tick, 1.0 / TICKS_PER_SECOND, 1.0 / TICKS_PER_SECOND);
    return queue;
}

void boot_queue_free(struct boot_queue *queue)
{
    struct boot_node *boot_node, *next;

    if (!queue)
        return;
    ev_timer_stop(queue->loop, &queue->ticker);
    fanout_reloader_interrupt(queue->reloader);
    while (fanout_reloader_busy(queue->reloader))
        ev_run(queue->loop, EVRUN_ONCE);
    boot_store_runs(queue, true, true);
    boot_store_nodes(queue, DB_UPDATE);
    db_keep_connection(false);
    fanout_reloader_free(queue->reloader);
    address_cache_free(queue->masters);
    root_password_free(&queue->password);
    rail_tracker_free(&queue->rails);
    free(queue->unsaved.items);
    free(queue->late_records.items);
    boot_node = queue->by_name;
    HASH_CLEAR(hh, queue->by_name);
    for (; boot_node; boot_node = next) {
        next = boot_node->hh.next;
        boot_push_release_builder(boot_node->shared);
        prover_free(boot_node->prover);
        boot_policy_free(&boot_node->policy);
        boot_record_free(&boot_node->record);
        pairs_free(&boot_node->reported);
        strlist_free(&boot_node->name);
        free(boot_node);
    }
    strlist_free(&queue->notes_logged);
    free(queue);
}
