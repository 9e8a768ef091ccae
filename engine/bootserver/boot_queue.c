#include "engine/bootserver/boot_queue.h"

#include <string.h>
#include <utlist.h>

#include "common/debug.h"
#include "common/hash.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/bootserver/boot_policy.h"
#include "engine/bootserver/fanout_reloader.h"
#include "engine/bootserver/prover.h"
#include "engine/bootserver/ratelimit.h"
#include "engine/bootserver/repeats.h"
#include "engine/resolve/address_cache.h"
#include "engine/run/recorder.h"

enum {
    TICKS_PER_SECOND = 5,
    STARTS_PER_TICK = 64, /* This limit leaves time to answer calls. */
    /* A node fails only after this many attempts, because its sshd may still be starting. */
    QUIET_TRIES = 3,
    LONGEST_PAUSE = 120,
    BOOTS_IN_A_BURST = 10, /* After this many boots, a node is allowed one per BOOT_SECONDS. */
    BOOT_SECONDS = 60,
    /* A node is answered "done" once its result is stored, or after this many seconds. */
    CLOSING_SECONDS = 2,
    MOST_LATE_RECORDS = 256, /* This many records may wait for runs.db. Each holds files open. */
};

enum boot_state {
    BOOT_STATE_IDLE,
    BOOT_STATE_CALLED, /* The node has called, but its definition has not been read yet. */
    BOOT_STATE_QUEUED,
    BOOT_STATE_PUSHING,
    BOOT_STATE_CLOSING, /* The push has ended, and its result is being stored. */
};

/* Nodes that start together share one job builder. */
struct shared_builder {
    struct job_builder *builder;
    size_t users;
};

struct boot_node {
    struct boot_queue *queue;
    struct strlist name; /* This holds one name; the recorder needs a list. */
    enum boot_state state;
    struct boot_record record;
    struct boot_id calling; /* This is the boot id of the node's latest call. */
    struct ratelimit new_boots;
    unsigned tries;
    double not_before;
    bool tries_again;
    double closing_until;
    const char *status; /* This status is waiting to be stored, or is NULL. */
    bool is_unsaved;    /* The record and the status have not been written to the database yet. */

    struct boot_policy policy;
    struct prover
        *prover; /* This belongs to the latest push, and is NULL for a node with a disk. */
    struct shared_builder *shared;
    struct recorder *recorder;
    struct strlist entries;

    UT_hash_handle hh;
    struct boot_node *prev, *next; /* These link the nodes that are not idle. */
};

struct boot_queue {
    struct ev_loop *loop;
    const struct settings *settings;
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    struct fanout_reloader *reloader;
    size_t at_once;
    struct boot_node *by_name, *active;
    struct {
        struct boot_node **items;
        size_t count;
    } unsaved;
    double saved_at; /* This is the last time at which nothing was unsaved. */
    struct {
        struct recorder **items;
        size_t count;
    } late_records;
    struct address_cache *masters;
    struct root_password password;
    bool looks_for_repeats, looks_for_unfinished;
    ev_timer ticker;
    unsigned ticks;
    struct ratelimit errors, warnings;
    struct strlist notes_logged;
};

static const char *name_of(const struct boot_node *boot_node)
{
    return boot_node->name.items[0];
}

static void log_error(struct boot_queue *queue, const char *what, const struct error *err)
{
    if (ratelimit_take(&queue->errors, 5, 10))
        queue->log("%s: %s", what, err->text);
}

static struct boot_node *boot_node_named(const struct boot_queue *queue, const char *node)
{
    struct boot_node *boot_node;

    HASH_FIND_STR(queue->by_name, node, boot_node);
    return boot_node;
}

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

    boot_node->state = BOOT_STATE_CALLED;
    DL_APPEND(queue->active, boot_node);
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

/* Queues the node's boot record to be stored, together with "status" unless that is NULL. */
static void queue_save(struct boot_node *boot_node, const char *status)
{
    struct boot_queue *queue = boot_node->queue;

    if (!queue->unsaved.count)
        queue->saved_at = clock_now();
    if (!boot_node->is_unsaved)
        *APPEND(&queue->unsaved) = boot_node;
    boot_node->is_unsaved = true;
    boot_node->status = status ? status : boot_node->status;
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
        queue_save(boot_node, "postbooting");
    boot_node->state = BOOT_STATE_QUEUED;
}

static void admit_called_nodes(struct boot_queue *queue)
{
    struct db *db = NULL;
    struct error err;
    size_t count = 0;

    for (struct boot_node *boot_node = queue->active; boot_node && count < STARTS_PER_TICK;
         boot_node = boot_node->next) {
        if (boot_node->state != BOOT_STATE_CALLED &&
            (boot_node->state != BOOT_STATE_QUEUED || !has_rebooted(boot_node)))
            continue;
        db = db ? db : db_open(queue->settings->state_dir, DB_READ, &err);
        if (!db) {
            log_error(queue, "cannot read the definitions", &err);
            return;
        }
        admit_node(boot_node, db);
        count++;
    }
    db_close(db);
}

static void release_builder(struct shared_builder *shared)
{
    if (shared && --shared->users == 0) {
        job_builder_free(shared->builder);
        free(shared);
    }
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    struct boot_node *boot_node = context;

    if (event->kind == EVENT_START && report->started == 1 && boot_node->tries)
        queue_save(boot_node, "postbooting");
    recorder_event(boot_node->recorder, 0, report, event);
}

static bool ran_to_end(const struct report *report)
{
    const struct script_report *last = report_current(report);

    return report->started == report->scripts.count && last && last->finished && !report->cut_short;
}

static bool has_failed_script(const struct report *report)
{
    FOR_EACH (script, &report->scripts)
        if (script->finished && script->outcome == OUTCOME_FAILED)
            return true;
    return false;
}

static void apply_result(struct boot_node *boot_node, const struct report *report)
{
    bool succeeded = report->outcome == OUTCOME_CHANGED || report->outcome == OUTCOME_UNCHANGED;
    double pause = boot_node->tries < 7 ? 1U << boot_node->tries : LONGEST_PAUSE;

    boot_node->tries_again = false;
    if (ran_to_end(report)) {
        boot_record_conclude(&boot_node->record, succeeded && !boot_node->policy.diskless &&
                                                     boot_node->policy.lists == LISTS_BOTH);
        queue_save(boot_node, succeeded ? "booted" : "failed");
    } else if (!report->interrupted) {
        bool reboots = boot_policy_note_loss(&boot_node->policy, &boot_node->entries, report,
                                             &boot_node->record);

        boot_node->not_before = clock_now() + pause;
        boot_node->tries_again = ++boot_node->tries < QUIET_TRIES && !report->started &&
                                 report->outcome == OUTCOME_UNREACHABLE;
        if (!boot_node->tries_again)
            queue_save(boot_node, reboots && !has_failed_script(report) ? "booting" : "failed");
    }
}

static void finish_record(struct boot_queue *queue, struct recorder *recorder)
{
    struct error err;

    if (recorder_finish(recorder, &err) < 0)
        log_error(queue, "cannot record a boot", &err);
}

static void on_end(void *context, const struct report *report)
{
    struct boot_node *boot_node = context;
    struct boot_queue *queue = boot_node->queue;
    bool is_late;
    char *run;

    prover_end(boot_node->prover, boot_policy_has_identity(&boot_node->policy, report));
    if (prover_summary(boot_node->prover)) {
        recorder_note(boot_node->recorder, prover_summary(boot_node->prover));
        queue->log("%s: %s", name_of(boot_node), prover_summary(boot_node->prover));
    }
    recorder_ended(boot_node->recorder, 0, report);
    recorder_phase(boot_node->recorder, "done");
    is_late =
        !recorder_try_to_end(boot_node->recorder) && queue->late_records.count < MOST_LATE_RECORDS;
    run = recorder_id(boot_node->recorder)
              ? xasprintf("run %lld", (long long)recorder_id(boot_node->recorder))
              : xstrdup("no record yet");
    if (is_late)
        *APPEND(&queue->late_records) = boot_node->recorder;
    else
        finish_record(queue, boot_node->recorder);
    boot_node->recorder = NULL;
    apply_result(boot_node, report);
    queue_save(boot_node, NULL);
    queue->log("%s: %s: %s%s%.500s", name_of(boot_node), run, outcome_name(report->outcome),
               report->cause ? ": " : "", report->cause ? report->cause : "");
    free(run);
    strlist_free(&boot_node->entries);
    boot_node->state = BOOT_STATE_CLOSING;
    boot_node->closing_until = clock_now() + CLOSING_SECONDS;
}

static void end_unstarted(struct boot_node *boot_node, enum failure failure, const char *cause)
{
    struct report report;

    report_init(&report, &(struct job){ boot_node->name.items[0] }, NULL);
    report_abandon(&report, OUTCOME_FAILED, failure, cause);
    on_end(boot_node, &report);
    report_free(&report);
}

static void begin_record(struct boot_node *boot_node)
{
    char *command = xasprintf("boot %s", name_of(boot_node));

    boot_node->recorder = recorder_create(
        boot_node->queue->settings,
        &(struct run_info){ "boot", "serve", command, .is_of_server = true }, &boot_node->name);
    recorder_phase(boot_node->recorder, "booting");
    recorder_started(boot_node->recorder, 0);
    boot_node->state = BOOT_STATE_PUSHING;
    prover_free(boot_node->prover);
    boot_node->prover = NULL;
    free(command);
}

static void on_proof(void *context, const char *image)
{
    struct boot_node *boot_node = context;

    free(boot_node->record.image);
    boot_node->record.image = image ? xstrdup(image) : NULL;
    queue_save(boot_node, NULL);
}

/* Makes the push ask a diskless host for proof. Fails if what is known of the node cannot be read,
 * since an enrolled node would then look like any other. */
static int demand_proof(struct boot_node *boot_node, struct db *db,
                        const struct job_builder *builder, struct node_task *task,
                        struct error *err)
{
    struct boot_queue *queue = boot_node->queue;

    root_password_update(&queue->password, db);
    boot_node->prover = prover_create(
        db, &(struct prover_setup){
                .node = name_of(boot_node),
                .boot = boot_node->record.boot.text,
                .trusts_address = queue->settings->boot.trust_image_key,
                .password = &queue->password,
                .cluster_keys = job_builder_cluster_keys(builder, &task->pending_hostkeys),
                .decided = on_proof,
                .context = boot_node,
            });
    task->proof = prover_hook(boot_node->prover);
    return db_status(db, err);
}

static void start_push(struct boot_node *boot_node, struct fanout *fanout, struct db *db,
                       struct shared_builder *shared, size_t index)
{
    struct node_task task;
    struct error err;

    if (targets_init_task(job_builder_targets(shared->builder), index, &task, &err) < 0 ||
        job_builder_fill(shared->builder, index, &task, &err) < 0 ||
        (boot_node->policy.diskless &&
         demand_proof(boot_node, db, shared->builder, &task, &err) < 0)) {
        end_unstarted(boot_node, err.failure, err.text);
    } else if (task.diskless.image && !boot_node->policy.diskless) {
        end_unstarted(boot_node, FAIL_OTHER,
                      "the node's definition changed while its boot job was being prepared");
    } else {
        boot_policy_apply(&boot_node->policy, &boot_node->record, &task);
        FOR_EACH (script, &task.job.scripts)
            strlist_add_owned(&boot_node->entries, strlist_join(&script->words, " "));
        boot_node->shared = shared;
        shared->users++;
        fanout_start(fanout, &task, boot_node);
    }
    node_task_free(&task);
}

static enum job_script_lists lists_of(void *context, const char *node)
{
    return boot_node_named(context, node)->policy.lists;
}

static void log_notes(struct boot_queue *queue, struct strlist *notes)
{
    FOR_EACH (note, notes) {
        if (!strlist_has(&queue->notes_logged, *note))
            queue->log("%s", *note);
        strlist_add_once(&queue->notes_logged, *note);
    }
    strlist_free(notes);
}

static void push_to(struct boot_queue *queue, const struct strlist *nodes)
{
    struct job_spec request = { .nodes = { .among = nodes, .excluded_too = true },
                                .scripts = true,
                                .time_limit = JOB_DEFAULT_TIME_LIMIT,
                                .at_boot = lists_of,
                                .context = queue,
                                .masters = queue->masters };
    struct shared_builder *shared = xcalloc(1, sizeof(*shared));
    struct strlist notes = { 0 };
    struct error err;
    struct fanout *fanout = fanout_reloader_fanout(queue->reloader, &err);
    size_t index = 0;
    struct db *db;

    shared->builder = fanout ? job_builder_create(queue->settings, &request, &notes, &err) : NULL;
    db = shared->builder ? db_open(queue->settings->state_dir, DB_READ, &err) : NULL;
    shared->users = 1;
    log_notes(queue, &notes);
    FOR_EACH (node, nodes) {
        const struct strlist *defined = db ? &job_builder_targets(shared->builder)->nodes : NULL;
        struct boot_node *boot_node = boot_node_named(queue, *node);

        begin_record(boot_node);
        if (defined && index < defined->count && text_equal(defined->items[index], *node))
            start_push(boot_node, fanout, db, shared, index++);
        else if (defined)
            end_unstarted(boot_node, FAIL_BAD_DEFINITION, "the node is no longer defined");
        else /* The server's own keys or database may be at fault. */
            end_unstarted(boot_node,
                          fanout && err.kind != ERR_DB ? FAIL_BAD_DEFINITION : FAIL_OTHER,
                          err.text);
    }
    db_close(db);
    release_builder(shared);
}

static void start_queued(struct boot_queue *queue)
{
    size_t busy = fanout_reloader_busy(queue->reloader);
    struct strlist nodes = { 0 };

    for (const struct boot_node *boot_node = queue->active;
         boot_node && nodes.count < STARTS_PER_TICK && busy + nodes.count < queue->at_once;
         boot_node = boot_node->next)
        if (boot_node->state == BOOT_STATE_QUEUED && !has_rebooted(boot_node) &&
            clock_now() >= boot_node->not_before &&
            (!boot_node->policy.master ||
             address_cache_is_ready(queue->masters, boot_node->policy.master)))
            strlist_add(&nodes, name_of(boot_node));
    strlist_sort(&nodes);
    if (nodes.count)
        push_to(queue, &nodes);
    strlist_free(&nodes);
}

/* Stores the unsaved records. If another program has locked the database, the copies in memory
 * stay in use and the next tick tries again. If the server crashes meanwhile, a node only gets
 * one more push, and its journal says which scripts have already run. */
static void save(struct boot_queue *queue, enum db_mode mode)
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
        if (boot_node->status)
            cluster_set_status(db, "status",
                               &(struct node_status){ name_of(boot_node), boot_node->status }, 1);
    }
    if (db && db_commit(db, NULL, &err) == 0) {
        FOR_EACH (boot_node, &queue->unsaved) {
            (*boot_node)->is_unsaved = false;
            (*boot_node)->status = NULL;
            prover_stored((*boot_node)->prover);
        }
        queue->unsaved.count = 0;
    } else if (err.kind != ERR_TIMEOUT || clock_now() > queue->saved_at + CLOSING_SECONDS) {
        log_error(queue, "cannot store the nodes' status", &err);
    }
    db_close(db);
}

static void write_late_records(struct boot_queue *queue, bool for_the_last_time)
{
    size_t kept = 0;

    FOR_EACH (recorder, &queue->late_records) {
        if (recorder_try_to_end(*recorder) || for_the_last_time)
            finish_record(queue, *recorder);
        else
            queue->late_records.items[kept++] = *recorder;
    }
    queue->late_records.count = kept;
}

static void close_pushes(struct boot_queue *queue)
{
    struct boot_node *boot_node, *next;

    DL_FOREACH_SAFE (queue->active, boot_node, next) {
        if (boot_node->state != BOOT_STATE_CLOSING ||
            (boot_node->is_unsaved && clock_now() < boot_node->closing_until))
            continue;
        release_builder(boot_node->shared);
        boot_node->shared = NULL;
        boot_node->state =
            has_rebooted(boot_node) || boot_node->tries_again ? BOOT_STATE_CALLED : BOOT_STATE_IDLE;
        if (boot_node->state == BOOT_STATE_IDLE)
            DL_DELETE(queue->active, boot_node);
    }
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
    log_warnings(queue);
    if (queue->looks_for_repeats)
        start_repeats(queue);
    admit_called_nodes(queue);
    write_late_records(queue, false);
    save(queue, DB_TRY_UPDATE);
    close_pushes(queue);
    ev_now_update(loop);
    start_queued(queue);
    if (queue->ticks++ % TICKS_PER_SECOND == 0)
        for (const struct boot_node *boot_node = queue->active; boot_node;
             boot_node = boot_node->next)
            if (boot_node->recorder)
                recorder_flush(boot_node->recorder);
    ev_now_update(loop);
    /* The timer restarts from now, so that the SSH sessions get time to run even after a slow
     * tick. */
    if (queue->active || queue->unsaved.count || queue->late_records.count ||
        queue->looks_for_repeats)
        ev_timer_again(loop, timer);
    else
        ev_timer_stop(loop, timer);
}

struct boot_queue *boot_queue_create(struct ev_loop *loop, const struct settings *settings,
                                     void (*log)(const char *format, ...), struct error *err)
{
    static const struct transport_handlers handlers = { on_event, on_end };
    struct boot_queue *queue = xmalloc(sizeof(*queue));

    *queue = (struct boot_queue){ loop, settings, log,
                                  fanout_reloader_create(loop, settings, &handlers, err),
                                  .ticker.data = queue };
    if (!queue->reloader) {
        free(queue);
        return NULL;
    }
    queue->masters = address_cache_create(loop);
    /* Each push also keeps a run record open, and incoming calls need descriptors too. */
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
    write_late_records(queue, true);
    save(queue, DB_UPDATE);
    fanout_reloader_free(queue->reloader);
    address_cache_free(queue->masters);
    root_password_free(&queue->password);
    free(queue->unsaved.items);
    free(queue->late_records.items);
    boot_node = queue->by_name;
    HASH_CLEAR(hh, queue->by_name);
    for (; boot_node; boot_node = next) {
        next = boot_node->hh.next;
        release_builder(boot_node->shared);
        prover_free(boot_node->prover);
        boot_policy_free(&boot_node->policy);
        boot_record_free(&boot_node->record);
        strlist_free(&boot_node->name);
        free(boot_node);
    }
    strlist_free(&queue->notes_logged);
    free(queue);
}
