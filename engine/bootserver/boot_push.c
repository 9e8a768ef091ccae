/* Builds the boot job of each node whose turn has come, pushes it, and judges the result. */
#include "common/clock.h"
#include "common/text.h"
#include "engine/bootserver/internal.h"
#include "engine/ssh/ssh.h"

enum {
    /* A node fails only after this many attempts, because its sshd may still be starting. */
    QUIET_TRIES = 3,
    LONGEST_PAUSE = 120,
};

void boot_push_release_builder(struct shared_builder *shared)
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
        boot_store_later(boot_node, "postbooting");
    boot_store_reported(boot_node, event);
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
        boot_store_later(boot_node, succeeded ? "booted" : "failed");
    } else if (!report->interrupted) {
        bool reboots = boot_policy_note_loss(&boot_node->policy, &boot_node->entries, report,
                                             &boot_node->record);

        /* With shorter pauses, the attempts would make the node's sshd turn this host away. */
        if (pause < ssh_penalty_seconds(report->failure))
            pause = ssh_penalty_seconds(report->failure);
        boot_node->not_before = clock_now() + pause;
        boot_node->tries_again = ++boot_node->tries < QUIET_TRIES && !report->started &&
                                 report->outcome == OUTCOME_UNREACHABLE;
        if (!boot_node->tries_again)
            boot_store_later(boot_node,
                             reboots && !has_failed_script(report) ? "booting" : "failed");
    }
}

static void on_end(void *context, const struct report *report)
{
    struct boot_node *boot_node = context;
    struct boot_queue *queue = boot_node->queue;
    int64_t id;
    char *run;

    prover_end(boot_node->prover, boot_policy_has_identity(&boot_node->policy, report));
    if (prover_summary(boot_node->prover)) {
        recorder_note(boot_node->recorder, prover_summary(boot_node->prover));
        queue->log("%s: %s", name_of(boot_node), prover_summary(boot_node->prover));
    }
    recorder_ended(boot_node->recorder, 0, report);
    recorder_phase(boot_node->recorder, "done");
    id = boot_store_end_run(boot_node);
    run = id ? xasprintf("run %lld", (long long)id) : xstrdup("no record yet");
    (void)rail_tracker_take(&queue->rails, report);
    apply_result(boot_node, report);
    boot_store_later(boot_node, NULL);
    queue->log("%s: %s: %s%s%.500s", name_of(boot_node), run, outcome_name(report->outcome),
               report->cause ? ": " : "", report->cause ? report->cause : "");
    free(run);
    strlist_free(&boot_node->entries);
    set_state(boot_node, BOOT_STATE_CLOSING);
    boot_node->closing_until = clock_now() + CLOSING_SECONDS;
}

const struct transport_handlers boot_push_handlers = { on_event, on_end };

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
    set_state(boot_node, BOOT_STATE_PUSHING);
    prover_free(boot_node->prover);
    boot_node->prover = NULL;
    free(command);
}

static void on_proof(void *context, const char *image)
{
    struct boot_node *boot_node = context;

    free(boot_node->record.image);
    boot_node->record.image = image ? xstrdup(image) : NULL;
    boot_store_later(boot_node, NULL);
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
                .state_dir = queue->settings->state_dir,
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
    struct node_task task = { 0 };
    struct error err;

    if (targets_init_task(job_builder_targets(shared->builder), index, &task, &err) < 0 ||
        job_builder_fill(shared->builder, index, &task, &err) < 0 ||
        rail_tracker_prepare(&boot_node->queue->rails, &task.job, &err) < 0 ||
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

void boot_push_start(struct boot_queue *queue, const struct strlist *nodes)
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
    queue->rails.state_dir = queue->settings->state_dir;
    rail_tracker_renew(&queue->rails);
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
    boot_push_release_builder(shared);
}
