#include "engine/run/rollout.h"

#include "db/cluster/cluster.h"
#include "engine/run/cabling_check.h"

struct rollout_state {
    const struct settings *settings;
    const struct rollout *rollout;
    const struct rollout_observer *observer;
    struct recorder *recorder;
    struct rail_tracker rails;
    bool *has_succeeded;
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
    bool failed = report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE;

    state->statuses[state->unstored++] = (struct node_status){
        state->rollout->targets->nodes.items[node],
        failed                               ? "failed"
        : report->outcome == OUTCOME_SKIPPED ? "out-of-sync"
                                             : "synced",
    };
    state->has_succeeded[node] = report->outcome < OUTCOME_FAILED;
    (void)rail_tracker_take(&state->rails, report);
    recorder_ended(state->recorder, node, report);
    state->observer->ended(state->observer->context, node, report);
}

static void on_tick(void *context)
{
    struct rollout_state *state = context;
    struct error tried_again;

    if (state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        recorder_flush(state->recorder);
    if (++state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        (void)store_status(state, DB_TRY_UPDATE, &tried_again);
    state->observer->tick(state->observer->context);
}

static void on_warning(void *context, const char *text)
{
    const struct rollout_state *state = context;

    state->observer->warn(state->observer->context, text);
    recorder_note(state->recorder, text);
}

static void overrule(struct rollout_state *state, const char *name, enum failure failure,
                     const char *cause)
{
    const struct strlist *names = &state->rollout->targets->nodes;
    size_t node = strlist_sorted_find(names, name);
    struct report report;

    if (node == names->count || !state->has_succeeded[node])
        return;
    state->has_succeeded[node] = false;
    state->statuses[state->unstored++] = (struct node_status){ names->items[node], "failed" };
    report_init(
        &report,
        &(struct job){ names->items[node], state->rollout->info.dry ? JOB_DRY_RUN : JOB_APPLY },
        NULL);
    report_abandon(&report, OUTCOME_FAILED, failure, cause);
    recorder_overrule(state->recorder, &report);
    state->observer->overruled(state->observer->context, &report);
    report_free(&report);
}

static int check_cabling(struct rollout_state *state, struct error *err)
{
    struct strlist lines = { 0 };
    struct pairs failed = { 0 };
    int result = 0;

    cabling_check(state->settings, &state->rails, !state->rollout->info.dry, &lines, &failed);
    FOR_EACH (line, &lines)
        on_warning(state, *line);
    FOR_EACH (node, &failed)
        overrule(state, node->name, FAIL_WRONG_FABRIC, node->value);
    if (failed.count)
        result = error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC,
                             "the rails are configured, but not all on the fabric of their "
                             "network; move the cables, or run 'configib --accept-cabling' on "
                             "the nodes that are right");
    strlist_free(&lines);
    pairs_free(&failed);
    return result;
}

static int finish(void *context, struct error *err)
{
    struct rollout_state *state = context;
    int cabling = check_cabling(state, err);
    struct error unrecorded;

    if (recorder_finish(state->recorder, &unrecorded) < 0)
        state->observer->warn(state->observer->context, unrecorded.text);
    return store_status(state, DB_UPDATE, err) < 0 ? -1 : cabling;
}

int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct rollout_observer *observer, struct error *err)
{
    static const struct schedule_handlers handlers = {
        .prepare = prepare,
        .begin = begin,
        .began = on_began,
        .phase = on_phase,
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
                                   .has_succeeded = xcalloc(nodes, sizeof(*state.has_succeeded)),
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
    free(state.has_succeeded);
    return result;
}
