#include "engine/run/rollout.h"

#include "db/cluster/cluster.h"
#include "engine/run/batch_gate.h"
#include "engine/run/cabling_check.h"

struct rollout_state {
    const struct settings *settings;
    const struct rollout *rollout;
    const struct rollout_observer *observer;
    struct recorder *recorder;
    struct rail_tracker rails;
    struct node_progress {
        bool was_started;
        enum outcome outcome;
    } * nodes;
    struct schedule_backlog backlog;
    struct batch_gate gate;
    struct error gate_failure; /* This has a kind once the gate has failed. */
    unsigned ticks;
    struct node_status *statuses; /* The first "unstored" of these have yet to be stored. */
    size_t unstored;
    struct pairs *reported; /* These are each node's unstored statuses from updateflag.awk. */
    bool has_reported;
};

static void forget_reported(struct rollout_state *state)
{
    for (size_t i = 0; i < state->rollout->targets->nodes.count; i++)
        pairs_free(&state->reported[i]);
    state->has_reported = false;
}

static int store_reported(struct rollout_state *state, enum db_mode mode, struct error *err)
{
    const struct strlist *names = &state->rollout->targets->nodes;
    struct db *db = db_open(state->settings->state_dir, mode, err);
    int result;

    for (size_t i = 0; db && i < names->count; i++)
        cluster_set_reported(db, names->items[i], &state->reported[i]);
    result = db ? db_commit(db, NULL, err) : -1;
    db_close(db);
    if (result == 0)
        forget_reported(state);
    return result;
}

static int store_status(struct rollout_state *state, enum db_mode mode, struct error *err)
{
    if (state->has_reported && store_reported(state, mode, err) < 0)
        return error_prefix(err, "cannot store the status that a script has reported");
    if (state->rollout->stores_status && state->unstored &&
        cluster_write_status(state->settings->state_dir, mode, "updatestatus", state->statuses,
                             state->unstored, err) < 0)
        return error_prefix(err, "cannot store updatestatus");
    state->unstored = 0;
    return 0;
}

static int prepare(void *context, size_t node, struct node_task *task, struct error *err)
{
    struct rollout_state *state = context;
    const struct rollout *rollout = state->rollout;

    if (targets_init_task(rollout->targets, node, task, err) < 0 ||
        rollout->fill(rollout->context, node, task, err) < 0)
        return -1;
    task->job.stops_on_error = rollout->stops_on_error;
    task->job.shows_diffs = rollout->shows_diffs;
    if (rollout->info.request.keeps_files && !rollout->info.dry)
        task->job.run = recorder_key(state->recorder);
    return rail_tracker_prepare(&state->rails, &task->job, err);
}

/* Stores "syncing" before any node starts, so that a killed run never leaves a stale "synced". */
static int begin(void *context, struct error *err)
{
    struct rollout_state *state = context;
    const struct strlist *names = &state->rollout->targets->nodes;

    FOR_EACH (name, names)
        state->statuses[state->unstored++] = (struct node_status){ *name, "syncing" };
    return store_status(state, DB_UPDATE, err);
}

static void on_began(void *context)
{
    struct rollout_state *state = context;
    const struct strlist *names = &state->rollout->targets->nodes;

    state->recorder = recorder_create(state->settings, &state->rollout->info, names);
    if (state->rollout->drain)
        drain_start(state->rollout->drain, recorder_id(state->recorder));
    state->observer->began(state->observer->context, names->count, recorder_id(state->recorder));
}

static void on_phase(void *context, const char *phase)
{
    const struct rollout_state *state = context;

    recorder_phase(state->recorder, phase);
    state->observer->phase(state->observer->context, phase);
}

static void on_start(void *context, size_t node)
{
    const struct rollout_state *state = context;

    state->nodes[node].was_started = true;
    recorder_started(state->recorder, node);
    state->observer->started(state->observer->context, node);
}

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    struct rollout_state *state = context;

    if (report->mode == JOB_APPLY)
        event_get_statuses(event, &state->reported[node]);
    state->has_reported = state->has_reported || state->reported[node].count;
    recorder_event(state->recorder, node, report, event);
    state->observer->event(state->observer->context, node, report, event);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct rollout_state *state = context;
    struct drain *drain = state->rollout->drain;
    bool is_pending,
        failed = report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE;

    state->statuses[state->unstored++] = (struct node_status){
        state->rollout->targets->nodes.items[node],
        failed                               ? "failed"
        : report->outcome == OUTCOME_SKIPPED ? "out-of-sync"
                                             : "synced",
    };
    state->nodes[node].outcome = report->outcome;
    (void)rail_tracker_take(&state->rails, report);
    is_pending = drain && drain_release(drain, node, report, state->nodes[node].was_started);
    state->backlog.pending += is_pending;
    /* If the command is killed before the node is resumed, --retry must still find it. */
    if (is_pending && report->outcome < OUTCOME_FAILED)
        recorder_ended_provisionally(state->recorder, node, report);
    else
        recorder_ended(state->recorder, node, report);
    state->observer->ended(state->observer->context, node, report);
}

static void on_warning(void *context, const char *text)
{
    const struct rollout_state *state = context;

    state->observer->warn(state->observer->context, text);
    recorder_note(state->recorder, text);
}

/* Frees the lines. */
static void warn_of_all(struct rollout_state *state, struct strlist *lines)
{
    FOR_EACH (line, lines)
        on_warning(state, *line);
    strlist_free(lines);
}

/* Turns a node's success into a failure. */
static void overrule(struct rollout_state *state, size_t node, const struct error *why)
{
    char *name = state->rollout->targets->nodes.items[node];
    struct report report;

    state->nodes[node].outcome = OUTCOME_FAILED;
    state->statuses[state->unstored++] = (struct node_status){ name, "failed" };
    recorder_amend(state->recorder, node, OUTCOME_FAILED, why);
    report_init(&report, &(struct job){ name, state->rollout->info.dry ? JOB_DRY_RUN : JOB_APPLY },
                NULL);
    report_abandon(&report, OUTCOME_FAILED, why->failure, why->text);
    state->observer->overruled(state->observer->context, &report);
    /* A wrong cable shows only at the end, when the node has been resumed. */
    if (state->rollout->drain && why->failure == FAIL_WRONG_FABRIC)
        (void)drain_release(state->rollout->drain, node, &report, true);
    report_free(&report);
}

static void follow_drain(struct rollout_state *state)
{
    struct strlist notes = { 0 };
    struct error fault;
    size_t node;

    drain_take_notes(state->rollout->drain, &notes);
    while (drain_collect(state->rollout->drain, &node, &fault)) {
        state->backlog.pending--;
        if (state->nodes[node].outcome >= OUTCOME_FAILED)
            continue;
        if (!fault.kind) {
            recorder_amend(state->recorder, node, state->nodes[node].outcome, NULL);
            continue;
        }
        error_format_prefix(&fault, "the work is done, but the node was not resumed");
        strlist_addf(&notes, "%s: %s", state->rollout->targets->nodes.items[node], fault.text);
        overrule(state, node, &fault);
        state->backlog.failed++;
    }
    warn_of_all(state, &notes);
}

static void on_tick(void *context)
{
    struct rollout_state *state = context;
    struct error tried_again;

    if (state->rollout->drain)
        follow_drain(state);
    if (state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        recorder_flush(state->recorder);
    if (++state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        (void)store_status(state, DB_TRY_UPDATE, &tried_again);
    state->observer->tick(state->observer->context);
}

static void on_enlisted(void *context, size_t node)
{
    const struct rollout_state *state = context;

    if (state->rollout->drain)
        drain_enlist(state->rollout->drain, node);
}

static enum schedule_answer may_start(void *context, size_t node, struct error *err)
{
    const struct rollout_state *state = context;

    return state->rollout->drain
               ? (enum schedule_answer)drain_take(state->rollout->drain, node, err)
               : SCHEDULE_GO;
}

static struct schedule_backlog backlog(void *context)
{
    return ((const struct rollout_state *)context)->backlog;
}

static void on_interrupt(void *context)
{
    struct rollout_state *state = context;
    struct error stuck;

    if (state->rollout->drain)
        drain_hurry(state->rollout->drain);
    if (state->gate.is_running)
        error_set(&state->gate_failure, ERR_REFUSED, "the gate was interrupted");
    if (batch_gate_stop(&state->gate, &stuck) < 0)
        on_warning(state, stuck.text);
}

/* A wave in which no node has succeeded leaves the gate nothing to test. */
static enum schedule_answer start_gate(struct rollout_state *state, const char *phase,
                                       const size_t *nodes, size_t count, struct error *err)
{
    struct gate_input input = { state->rollout->gate, phase, recorder_id(state->recorder) };
    enum schedule_answer answer = SCHEDULE_GO;

    for (size_t i = 0; i < count; i++)
        strlist_add(state->nodes[nodes[i]].outcome < OUTCOME_FAILED ? &input.succeeded
                                                                    : &input.others,
                    state->rollout->targets->nodes.items[nodes[i]]);
    strlist_sort(&input.succeeded);
    strlist_sort(&input.others);
    if (input.succeeded.count) {
        char *text = xasprintf("gate after %s", phase);

        on_phase(state, text);
        free(text);
        /* The gate may ask railyard how the nodes have fared. */
        recorder_flush(state->recorder);
        answer = store_status(state, DB_UPDATE, err) < 0 ||
                         batch_gate_start(&state->gate, &input, err) < 0
                     ? SCHEDULE_STOP
                     : SCHEDULE_WAIT;
    }
    strlist_free(&input.succeeded);
    strlist_free(&input.others);
    return answer;
}

static enum schedule_answer on_wave_end(void *context, const char *phase, const size_t *nodes,
                                        size_t count, struct error *err)
{
    struct rollout_state *state = context;
    struct strlist output = { 0 }, lines = { 0 };
    enum schedule_answer answer;

    if (!state->rollout->gate)
        return SCHEDULE_GO;
    answer = state->gate.is_running
                 ? (enum schedule_answer)batch_gate_poll(&state->gate, &output, err)
                 : start_gate(state, phase, nodes, count, err);
    FOR_EACH (line, &output)
        strlist_addf(&lines, "gate: %s", *line);
    warn_of_all(state, &lines);
    strlist_free(&output);
    if (answer == SCHEDULE_STOP) {
        error_format_prefix(err, "after %s", phase);
        state->gate_failure = *err;
    }
    return answer;
}

static int check_cabling(struct rollout_state *state, struct error *err)
{
    struct strlist lines = { 0 };
    struct pairs failed = { 0 };
    int result = 0;

    cabling_check(state->settings, &state->rails, !state->rollout->info.dry, &lines, &failed);
    warn_of_all(state, &lines);
    FOR_EACH (each, &failed) {
        size_t node = strlist_sorted_find(&state->rollout->targets->nodes, each->name);

        error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC, "%s", each->value);
        if (state->nodes[node].outcome < OUTCOME_FAILED)
            overrule(state, node, err);
    }
    if (failed.count)
        result = error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC,
                             "the rails are configured, but not all on the fabric of their "
                             "network; move the cables, or run 'configib --accept-cabling' on "
                             "the nodes that are right");
    pairs_free(&failed);
    return result;
}

static int finish(void *context, struct error *err)
{
    struct rollout_state *state = context;
    int result = check_cabling(state, err);
    struct strlist lines = { 0 };
    struct error unrecorded;

    if (state->rollout->drain)
        drain_finish(state->rollout->drain, &lines);
    warn_of_all(state, &lines);
    if (state->gate_failure.kind) {
        *err = state->gate_failure;
        result = -1;
    }
    if (recorder_finish(state->recorder, &unrecorded) < 0)
        state->observer->warn(state->observer->context, unrecorded.text);
    return store_status(state, DB_UPDATE, err) < 0 ? -1 : result;
}

int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct rollout_observer *observer, struct error *err)
{
    static const struct schedule_handlers handlers = {
        .prepare = prepare,
        .begin = begin,
        .began = on_began,
        .phase = on_phase,
        .enlisted = on_enlisted,
        .may_start = may_start,
        .backlog = backlog,
        .wave_ended = on_wave_end,
        .interrupted = on_interrupt,
        .started = on_start,
        .event = on_event,
        .ended = on_end,
        .tick = on_tick,
        .warn = on_warning,
        .finish = finish,
    };
    size_t nodes = rollout->targets->nodes.count;
    struct rollout_state state = { .settings = settings,
                                   .rollout = rollout,
                                   .observer = observer,
                                   .rails = { settings->state_dir, &rollout->targets->nodes },
                                   .nodes = xcalloc(nodes, sizeof(*state.nodes)),
                                   /* A node that is overruled has a second status. */
                                   .statuses = xcalloc(2 * nodes, sizeof(*state.statuses)),
                                   .reported = xcalloc(nodes, sizeof(*state.reported)) };
    const struct schedule schedule = { .transport = rollout->transport,
                                       .count = nodes,
                                       .policy = rollout->policy,
                                       .handles_signals = true,
                                       .handlers = &handlers,
                                       .context = &state };
    int result = schedule_run(settings, &schedule, err);

    forget_reported(&state);
    free(state.reported);
    rail_tracker_free(&state.rails);
    free(state.statuses);
    free(state.nodes);
    return result;
}
