#include "engine/boot/serve/boots.h"

#include <string.h>
#include <utlist.h>

#include "common/hash.h"
#include "common/text.h"
#include "db/cluster.h"
#include "engine/boot/serve/allowance.h"
#include "engine/boot/serve/order.h"
#include "engine/boot/serve/pusher.h"
#include "engine/names/address_cache.h"
#include "engine/run/recorder.h"

enum {
    TICKS_A_SECOND = 5,
    STARTS_A_TICK = 64, /* so that calls are answered meanwhile */
    QUIET_TRIES = 3,    /* to reach an sshd that may be starting, before the node has failed */
    LONGEST_PAUSE = 120,
    BOOTS_IN_A_BURST = 10, /* of a node; then one in BOOT_SECONDS */
    BOOT_SECONDS = 60,
    CLOSING_SECONDS = 2,     /* a node hears "done" once that is stored, or after this long */
    MOST_LATE_RECORDS = 256, /* that wait for runs.db; each holds files open */
};

enum boot_state {
    BOOT_STATE_IDLE,
    BOOT_STATE_CALLED, /* its definitions have not been looked at */
    BOOT_STATE_QUEUED,
    BOOT_STATE_PUSHING,
    BOOT_STATE_CLOSING, /* its push has ended */
};

/* The nodes that start together share what is read for them. */
struct shared_builder {
    struct job_builder *builder;
    size_t users;
};

struct guest {
    struct boots *boots;
    struct strlist name; /* of one, for the recorder */
    enum boot_state state;
    struct boot_memory memory;
    struct boot_id calling; /* the latest that it has called with */
    struct allowance new_boots;
    unsigned tries;
    double not_before;
    bool tries_again;
    double closing_until;
    const char *status; /* to be stored, or NULL */
    bool is_unsaved;    /* the database has yet to get its memory and that status */

    struct boot_order order;
    struct shared_builder *shared;
    struct recorder *recorder;
    struct strlist entries;

    UT_hash_handle hh;
    struct guest *prev, *next; /* among those that are not idle */
};

struct boots {
    struct ev_loop *loop;
    const struct settings *settings;
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    struct pusher *pusher;
    size_t at_once;
    struct guest *by_name, *active;
    struct {
        struct guest **items;
        size_t count;
    } unsaved;
    double saved_at; /* when nothing was unsaved last */
    struct {
        struct recorder **items;
        size_t count;
    } late_records;
    struct address_cache *masters;
    ev_timer ticker;
    unsigned ticks;
    struct allowance complaints, warnings;
    struct strlist notes_told;
};

static const char *name_of(const struct guest *guest)
{
    return guest->name.items[0];
}

static void complain(struct boots *boots, const char *what, const struct error *err)
{
    if (allowance_take(&boots->complaints, 5, 10))
        boots->log("%s: %s", what, err->text);
}

static struct guest *guest_named(const struct boots *boots, const char *node)
{
    struct guest *guest;

    HASH_FIND_STR(boots->by_name, node, guest);
    return guest;
}

/* Between boots the database is what counts, since the node may have been renamed or restored. */
static struct guest *load_guest(struct boots *boots, const char *node)
{
    struct guest *guest = guest_named(boots, node);
    struct boot_memory memory = { 0 };
    struct error err;
    struct db *db;

    if (guest && (guest->state != BOOT_STATE_IDLE || guest->is_unsaved))
        return guest;
    db = db_open(boots->settings->state_folder, DB_READ, &err);
    if (db)
        boot_memory_load(db, node, &memory);
    if (!db || db_status(db, &err) < 0) {
        complain(boots, node, &err);
        boot_memory_free(&memory);
        db_close(db);
        return NULL;
    }
    db_close(db);
    if (!guest) {
        guest = xcalloc(1, sizeof(*guest));
        guest->boots = boots;
        guest->calling = memory.boot;
        strlist_add(&guest->name, node);
        HASH_ADD_KEYPTR(hh, boots->by_name, name_of(guest), strlen(node), guest);
    }
    boot_memory_free(&guest->memory);
    guest->memory = memory;
    return guest;
}

static bool has_rebooted(const struct guest *guest)
{
    return !text_equal(guest->calling.text, guest->memory.boot.text);
}

const char *boots_take(void *context, const char *node, const struct boot_id *boot)
{
    struct boots *boots = context;
    struct guest *guest = load_guest(boots, node);

    if (!guest)
        return NOTIFY_LATER;
    if (!text_equal(boot->text, guest->calling.text)) {
        if (!allowance_take(&guest->new_boots, BOOTS_IN_A_BURST, BOOT_SECONDS))
            return NOTIFY_LATER;
        guest->calling = *boot;
    }
    if (guest->state != BOOT_STATE_IDLE)
        return NOTIFY_TAKEN;
    if (!has_rebooted(guest) && (guest->memory.done || clock_now() < guest->not_before))
        return guest->memory.done ? NOTIFY_DONE : NOTIFY_LATER;
    guest->state = BOOT_STATE_CALLED;
    DL_APPEND(boots->active, guest);
    ev_timer_start(boots->loop, &boots->ticker);
    return NOTIFY_TAKEN;
}

/* Has its memory stored soon, and "status" too unless that is NULL. */
static void remember(struct guest *guest, const char *status)
{
    struct boots *boots = guest->boots;

    if (!boots->unsaved.count)
        boots->saved_at = clock_now();
    if (!guest->is_unsaved)
        *APPEND(&boots->unsaved) = guest;
    guest->is_unsaved = true;
    guest->status = status ? status : guest->status;
}

static void welcome(struct guest *guest, struct db *db)
{
    bool first_sight = !*guest->memory.boot.text, is_new = has_rebooted(guest);

    if (is_new) {
        boot_memory_begin(&guest->memory, &guest->calling);
        guest->tries = 0;
        guest->not_before = 0;
        guest->boots->log("%s: boot %s", name_of(guest), guest->calling.text);
    }
    boot_order_free(&guest->order);
    boot_order_read(&guest->order, db, name_of(guest), guest->status, &guest->memory, first_sight);
    if (is_new)
        remember(guest, "postbooting");
    guest->state = BOOT_STATE_QUEUED;
}

static void welcome_callers(struct boots *boots)
{
    struct db *db = NULL;
    struct error err;
    size_t count = 0;

    for (struct guest *guest = boots->active; guest && count < STARTS_A_TICK; guest = guest->next) {
        if (guest->state != BOOT_STATE_CALLED &&
            (guest->state != BOOT_STATE_QUEUED || !has_rebooted(guest)))
            continue;
        db = db ? db : db_open(boots->settings->state_folder, DB_READ, &err);
        if (!db) {
            complain(boots, "cannot read the definitions", &err);
            return;
        }
        welcome(guest, db);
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
    struct guest *guest = context;

    if (event->kind == EVENT_START && report->started == 1 && guest->tries)
        remember(guest, "postbooting");
    recorder_event(guest->recorder, 0, report, event);
}

static bool is_whole(const struct report *report)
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

static void judge(struct guest *guest, const struct report *report)
{
    bool succeeded = report->outcome == OUTCOME_CHANGED || report->outcome == OUTCOME_UNCHANGED;
    double pause = guest->tries < 7 ? 1U << guest->tries : LONGEST_PAUSE;

    guest->tries_again = false;
    if (is_whole(report)) {
        boot_memory_conclude(&guest->memory, succeeded && !guest->order.diskless &&
                                                 guest->order.lists == LISTS_BOTH);
        remember(guest, succeeded ? "booted" : "failed");
    } else if (!report->interrupted) {
        bool reboots = boot_order_note_loss(&guest->order, &guest->entries, report, &guest->memory);

        guest->not_before = clock_now() + pause;
        guest->tries_again = ++guest->tries < QUIET_TRIES && !report->started &&
                             report->outcome == OUTCOME_UNREACHABLE;
        if (!guest->tries_again)
            remember(guest, reboots && !has_failed_script(report) ? "booting" : "failed");
    }
}

static void finish_record(struct boots *boots, struct recorder *recorder)
{
    struct error err;

    if (recorder_finish(recorder, &err) < 0)
        complain(boots, "a boot", &err);
}

static void on_end(void *context, const struct report *report)
{
    struct guest *guest = context;
    struct boots *boots = guest->boots;
    bool is_late;
    char *run;

    recorder_ended(guest->recorder, 0, report);
    recorder_phase(guest->recorder, "done");
    is_late =
        !recorder_try_to_end(guest->recorder) && boots->late_records.count < MOST_LATE_RECORDS;
    run = recorder_id(guest->recorder)
              ? xasprintf("run %lld", (long long)recorder_id(guest->recorder))
              : xstrdup("no record yet");
    if (is_late)
        *APPEND(&boots->late_records) = guest->recorder;
    else
        finish_record(boots, guest->recorder);
    guest->recorder = NULL;
    judge(guest, report);
    remember(guest, NULL);
    boots->log("%s: %s: %s%s%.500s", name_of(guest), run, outcome_name(report->outcome),
               report->cause ? ": " : "", report->cause ? report->cause : "");
    free(run);
    strlist_free(&guest->entries);
    guest->state = BOOT_STATE_CLOSING;
    guest->closing_until = clock_now() + CLOSING_SECONDS;
}

static void end_unstarted(struct guest *guest, enum failure failure, const char *cause)
{
    struct report report;

    report_init(&report, &(struct job){ guest->name.items[0] }, NULL);
    report_abandon(&report, OUTCOME_FAILED, failure, cause);
    on_end(guest, &report);
    report_free(&report);
}

static void begin_record(struct guest *guest)
{
    char *command = xasprintf("boot %s", name_of(guest));

    guest->recorder = recorder_create(
        guest->boots->settings,
        &(struct run_info){ "boot", "serve", command, .is_of_server = true }, &guest->name);
    recorder_phase(guest->recorder, "booting");
    recorder_started(guest->recorder, 0);
    guest->state = BOOT_STATE_PUSHING;
    free(command);
}

static void start_push(struct guest *guest, struct fanout *fanout, struct shared_builder *shared,
                       size_t index)
{
    struct node_task task;
    struct error err;

    if (targets_init_task(job_builder_targets(shared->builder), index, &task, &err) < 0 ||
        job_builder_fill(shared->builder, index, &task, &err) < 0) {
        end_unstarted(guest, err.failure, err.text);
    } else if (task.image && !guest->order.diskless) { /* it must not get the secrets */
        end_unstarted(guest, FAIL_OTHER, "its definition has just changed");
    } else {
        boot_order_apply(&guest->order, &guest->memory, &task);
        FOR_EACH (script, &task.job.scripts)
            strlist_add_owned(&guest->entries, strlist_join(&script->words, " "));
        guest->shared = shared;
        shared->users++;
        fanout_start(fanout, &task, guest);
    }
    node_task_free(&task);
}

static struct boot_job_spec describe_boot(void *context, const char *node)
{
    const struct guest *guest = guest_named(context, node);
    const struct boot_order *order = &guest->order;

    if (guest->boots->settings->boot.trust_image_key)
        return (struct boot_job_spec){ order->lists, SECRETS_SENT };
    return (struct boot_job_spec){ order->lists,
                                   order->diskless ? SECRETS_WITHHELD : SECRETS_NOT_TO_IMAGE_KEY };
}

static void tell_notes(struct boots *boots, struct strlist *notes)
{
    FOR_EACH (note, notes) {
        if (!strlist_has(&boots->notes_told, *note))
            boots->log("%s", *note);
        strlist_add_once(&boots->notes_told, *note);
    }
    strlist_free(notes);
}

static void push_to(struct boots *boots, const struct strlist *nodes)
{
    struct job_spec request = { .nodes = { .among = nodes, .excluded_too = true },
                                .scripts = true,
                                .time_limit = JOB_DEFAULT_TIME_LIMIT,
                                .at_boot = describe_boot,
                                .context = boots,
                                .masters = boots->masters };
    struct shared_builder *shared = xcalloc(1, sizeof(*shared));
    struct strlist notes = { 0 };
    struct error err;
    struct fanout *fanout = pusher_fanout(boots->pusher, &err);
    size_t index = 0;

    shared->builder = fanout ? job_builder_create(boots->settings, &request, &notes, &err) : NULL;
    shared->users = 1;
    tell_notes(boots, &notes);
    FOR_EACH (node, nodes) {
        const struct strlist *defined =
            shared->builder ? &job_builder_targets(shared->builder)->nodes : NULL;
        struct guest *guest = guest_named(boots, *node);

        begin_record(guest);
        if (defined && index < defined->count && text_equal(defined->items[index], *node))
            start_push(guest, fanout, shared, index++);
        else
            end_unstarted(guest, FAIL_BAD_DEFINITION,
                          defined ? "it is no longer defined" : err.text);
    }
    release_builder(shared);
}

static void start_queued(struct boots *boots)
{
    size_t busy = pusher_busy(boots->pusher);
    struct strlist nodes = { 0 };

    for (const struct guest *guest = boots->active;
         guest && nodes.count < STARTS_A_TICK && busy + nodes.count < boots->at_once;
         guest = guest->next)
        if (guest->state == BOOT_STATE_QUEUED && !has_rebooted(guest) &&
            clock_now() >= guest->not_before &&
            (!guest->order.master || address_cache_is_ready(boots->masters, guest->order.master)))
            strlist_add(&nodes, name_of(guest));
    strlist_sort(&nodes);
    if (nodes.count)
        push_to(boots, &nodes);
    strlist_free(&nodes);
}

/* While another program holds the database, what this process knows serves, and the next tick tries
 * again. After a crash a node is only asked once more, and its journal knows what has run. */
static void save(struct boots *boots, enum db_mode mode)
{
    struct error err;
    struct db *db;

    if (!boots->unsaved.count)
        return;
    db = db_open(boots->settings->state_folder, mode, &err);
    for (size_t i = 0; db && i < boots->unsaved.count; i++) {
        const struct guest *guest = boots->unsaved.items[i];

        boot_memory_store(db, name_of(guest), &guest->memory);
        if (guest->status)
            cluster_set_status(db, "status", &(struct node_status){ name_of(guest), guest->status },
                               1);
    }
    if (db && db_commit(db, NULL, &err) == 0) {
        FOR_EACH (guest, &boots->unsaved) {
            (*guest)->is_unsaved = false;
            (*guest)->status = NULL;
        }
        boots->unsaved.count = 0;
    } else if (err.kind != ERR_TIMEOUT || clock_now() > boots->saved_at + CLOSING_SECONDS) {
        complain(boots, "cannot store the nodes' status", &err);
    }
    db_close(db);
}

static void write_late_records(struct boots *boots, bool for_the_last_time)
{
    size_t kept = 0;

    FOR_EACH (recorder, &boots->late_records) {
        if (recorder_try_to_end(*recorder) || for_the_last_time)
            finish_record(boots, *recorder);
        else
            boots->late_records.items[kept++] = *recorder;
    }
    boots->late_records.count = kept;
}

static void close_pushes(struct boots *boots)
{
    struct guest *guest, *next;

    DL_FOREACH_SAFE (boots->active, guest, next) {
        if (guest->state != BOOT_STATE_CLOSING ||
            (guest->is_unsaved && clock_now() < guest->closing_until))
            continue;
        release_builder(guest->shared);
        guest->shared = NULL;
        guest->state =
            has_rebooted(guest) || guest->tries_again ? BOOT_STATE_CALLED : BOOT_STATE_IDLE;
        if (guest->state == BOOT_STATE_IDLE)
            DL_DELETE(boots->active, guest);
    }
}

static void tell_warnings(struct boots *boots)
{
    struct strlist warnings = { 0 };

    pusher_take_warnings(boots->pusher, &warnings);
    FOR_EACH (warning, &warnings)
        if (allowance_take(&boots->warnings, 5, 10))
            boots->log("%s", *warning);
    strlist_free(&warnings);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct boots *boots = timer->data;

    (void)events;
    tell_warnings(boots);
    welcome_callers(boots);
    write_late_records(boots, false);
    save(boots, DB_TRY_UPDATE);
    close_pushes(boots);
    ev_now_update(loop);
    start_queued(boots);
    if (boots->ticks++ % TICKS_A_SECOND == 0)
        for (const struct guest *guest = boots->active; guest; guest = guest->next)
            if (guest->recorder)
                recorder_flush(guest->recorder);
    ev_now_update(loop);
    /* After a slow tick the sessions get their share all the same. */
    if (boots->active || boots->unsaved.count || boots->late_records.count)
        ev_timer_again(loop, timer);
    else
        ev_timer_stop(loop, timer);
}

struct boots *boots_create(struct ev_loop *loop, const struct settings *settings,
                           void (*log)(const char *format, ...), struct error *err)
{
    static const struct fanout_handlers handlers = { on_event, on_end };
    struct boots *boots = xmalloc(sizeof(*boots));

    *boots = (struct boots){ loop, settings, log, pusher_create(loop, settings, &handlers, err),
                             .ticker.data = boots };
    if (!boots->pusher) {
        free(boots);
        return NULL;
    }
    boots->masters = address_cache_create(loop);
    /* Each push has a record open too, and calls need room. */
    boots->at_once = (fanout_reserve_fds(3 * (size_t)settings->ssh.fanout) + 2) / 3;
    ev_timer_init(&boots->ticker, on_tick, 1.0 / TICKS_A_SECOND, 1.0 / TICKS_A_SECOND);
    return boots;
}

void boots_free(struct boots *boots)
{
    struct guest *guest, *next;

    if (!boots)
        return;
    ev_timer_stop(boots->loop, &boots->ticker);
    pusher_interrupt(boots->pusher);
    while (pusher_busy(boots->pusher))
        ev_run(boots->loop, EVRUN_ONCE);
    write_late_records(boots, true);
    save(boots, DB_UPDATE);
    pusher_free(boots->pusher);
    address_cache_free(boots->masters);
    free(boots->unsaved.items);
    free(boots->late_records.items);
    guest = boots->by_name;
    HASH_CLEAR(hh, boots->by_name);
    for (; guest; guest = next) {
        next = guest->hh.next;
        release_builder(guest->shared);
        boot_order_free(&guest->order);
        boot_memory_free(&guest->memory);
        strlist_free(&guest->name);
        free(guest);
    }
    strlist_free(&boots->notes_told);
    free(boots);
}
