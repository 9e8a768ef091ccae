#include "engine/run/rollout_state.h"

void rollout_enter_phase(const struct rollout_state *state, const char *phase)
{
    recorder_phase(state->recorder, phase);
    state->observer->phase(state->observer->context, phase);
}

void rollout_warn(const struct rollout_state *state, const char *text)
{
    state->observer->warn(state->observer->context, text);
    recorder_note(state->recorder, text);
}

void rollout_warn_of_all(const struct rollout_state *state, struct strlist *lines)
{
    FOR_EACH (line, lines)
        rollout_warn(state, *line);
    strlist_free(lines);
}

static int prepare(void *context, size_t node, struct node_task *task, struct error *err)
{
    struct rollout_state *state = context;
    const struct rollout *rollout = state->rollout;

    if (rollout_policy_is_ungated(&rollout->policy, node)) {
        task->job.node = xstrdup(rollout->targets->nodes.items[node]);
        task->job.mode = rollout->info.dry ? JOB_DRY_RUN : JOB_APPLY;
        return 0;
    }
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

    for (size_t i = 0; i < state->rollout->targets->nodes.count; i++)
        status_queue_add(&state->statuses, i, "syncing");
    return status_queue_store(&state->statuses, DB_UPDATE, err);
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
    rollout_enter_phase(context, phase);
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
        status_queue_add_reported(&state->statuses, node, event);
    recorder_event(state->recorder, node, report, event);
    state->observer->event(state->observer->context, node, report, event);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    rollout_take_result(context, node, report);
}

static void on_warning(void *context, const char *text)
{
    rollout_warn(context, text);
}

static void on_tick(void *context)
{
    struct rollout_state *state = context;
    struct error tried_again;

    if (state->rollout->drain)
        rollout_follow_drain(state);
    if (state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        recorder_flush(state->recorder);
    if (++state->ticks % SCHEDULE_TICKS_A_SECOND == 0)
        (void)status_queue_store(&state->statuses, DB_TRY_UPDATE, &tried_again);
    state->observer->tick(state->observer->context);
}

static void on_enlisted(void *context, size_t node)
{
    const struct rollout_state *state = context;

    if (state->rollout->drain)
        drain_enlist(state->rollout->drain, node,
                     rollout_policy_is_ungated(&state->rollout->policy, node));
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

    if (state->rollout->drain)
        drain_hurry(state->rollout->drain);
    rollout_gate_interrupt(state);
}

static enum schedule_answer on_wave_end(void *context, const char *phase, const size_t *nodes,
                                        size_t count, struct error *err)
{
    return rollout_gate_follow(context, phase, nodes, count, err);
}

static int finish(void *context, struct error *err)
{
    struct rollout_state *state = context;
    int result = rollout_check_cabling(state, err);
    struct strlist lines = { 0 };
    struct error unrecorded;

    if (rollout_gate_finish(state, err) < 0)
        result = -1;
    if (state->rollout->drain)
        drain_finish(state->rollout->drain, &lines);
    rollout_warn_of_all(state, &lines);
    if (recorder_finish(state->recorder, &unrecorded) < 0)
        state->observer->warn(state->observer->context, unrecorded.text);
    return status_queue_store(&state->statuses, DB_UPDATE, err) < 0 ? -1 : result;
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
                                   .statuses = { settings->state_dir, &rollout->targets->nodes,
                                                 rollout->stores_status },
                                   .nodes = xcalloc(nodes, sizeof(*state.nodes)) };
    const struct schedule schedule = { .transport = rollout->transport,
                                       .count = nodes,
                                       .policy = rollout->policy,
                                       .handles_signals = true,
                                       .handlers = &handlers,
                                       .context = &state };
    int result = schedule_run(settings, &schedule, err);

    status_queue_free(&state.statuses);
    rail_tracker_free(&state.rails);
    free(state.nodes);
    return result;
}
