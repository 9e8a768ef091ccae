#include "engine/run/rollout.h"

#include <signal.h>

#include "db/cluster/cluster.h"
#include "engine/run/fanout.h"

enum { TICKS_A_SECOND = 10 };

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct rollout_state {
    const struct rollout *rollout;
    const struct rollout_observer *observer;
    struct ev_loop *loop;
    struct fanout *fanout;
    struct recorder *recorder;
    ev_signal signals[ARRAY_LENGTH(stop_signals)];
    ev_timer ticker;
    unsigned ticks;

    struct node_slot *slots;
    const struct settings *settings;
    struct node_status *statuses; /* those that are yet to be stored */
    size_t unstored;
    size_t nodes, next, wave_end, failures;
    size_t
        canary; /* where they end: a node with nothing to do proves nothing, and does not count */
    char *halt; /* why no other node starts, or NULL */
};

/* A node's context in the fan-out. */
struct node_slot {
    struct rollout_state *state;
};

static size_t node_of(const struct node_slot *slot)
{
    return (size_t)(slot - slot->state->slots);
}

/* Takes over the text. */
static void enter_phase(struct rollout_state *state, char *phase)
{
    recorder_phase(state->recorder, phase);
    state->observer->phase(state->observer->context, phase);
    free(phase);
}

/* Takes over the text. */
static void halt(struct rollout_state *state, char *why)
{
    if (state->halt) {
        free(why);
        return;
    }
    state->halt = why;
    enter_phase(state, xasprintf("stopped: %s", why));
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    struct rollout_state *state = ((struct node_slot *)context)->state;

    recorder_event(state->recorder, node_of(context), report, event);
    state->observer->event(state->observer->context, node_of(context), report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct rollout_state *state = ((struct node_slot *)context)->state;
    const struct rollout_policy *policy = &state->rollout->policy;
    size_t node = node_of(context);
    bool failed = report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE;

    state->statuses[state->unstored++] = (struct node_status){
        state->rollout->targets->nodes.items[node],
        failed                               ? "failed"
        : report->outcome == OUTCOME_SKIPPED ? "out-of-sync"
                                             : "synced",
    };
    recorder_ended(state->recorder, node, report);
    state->observer->ended(state->observer->context, node, report);
    state->failures += failed;
    if (!failed || state->next == state->nodes)
        return;
    if (node < state->canary)
        halt(state, xasprintf("the canary %s did not succeed", report->node));
    else if (state->failures > policy->max_failures)
        halt(state, xasprintf("the failures passed --max-failures %zu", policy->max_failures));
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct rollout_state *state = signal->data;

    (void)loop, (void)events;
    halt(state, xstrdup("the run was interrupted"));
    fanout_interrupt(state->fanout);
}

static int store_status(struct rollout_state *state, enum db_mode mode, struct error *err)
{
    if (state->rollout->stores_status && state->unstored &&
        cluster_write_status(state->settings->state_dir, mode, "updatestatus", state->statuses,
                             state->unstored, err) < 0)
        return error_prefix(err, "cannot store updatestatus");
    state->unstored = 0;
    return 0;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct rollout_state *state = timer->data;
    struct error tried_again;

    (void)loop, (void)events;
    if (state->ticks % TICKS_A_SECOND == 0)
        recorder_flush(state->recorder);
    if (++state->ticks % TICKS_A_SECOND == 0)
        (void)store_status(state, DB_TRY_UPDATE, &tried_again);
    state->observer->tick(state->observer->context);
}

static void end_unstarted(struct node_slot *slot, const struct job *job, enum outcome outcome,
                          const struct error *why)
{
    struct report report;

    report_init(&report, job, NULL);
    report_abandon(&report, outcome, why->failure, why->text);
    on_end(slot, &report);
    report_free(&report);
}

static void start_node(struct rollout_state *state, size_t node)
{
    const struct rollout *rollout = state->rollout;
    struct node_slot *slot = &state->slots[node];
    struct node_task task;
    struct error err;
    int result = targets_init_task(rollout->targets, node, &task, &err);

    slot->state = state;
    if (result == 0)
        result = rollout->fill(rollout->context, node, &task, &err);
    if (state->halt) {
        error_named(&err, ERR_REFUSED, FAIL_NOT_STARTED, "%s before its turn", state->halt);
        end_unstarted(slot, &task.job, OUTCOME_SKIPPED, &err);
    } else if (result < 0) {
        end_unstarted(slot, &task.job, OUTCOME_FAILED, &err);
    } else {
        if (!task.job.scripts.count && node < state->canary && state->canary < state->nodes)
            state->wave_end = ++state->canary;
        recorder_started(state->recorder, node);
        state->observer->started(state->observer->context, node);
        fanout_start(state->fanout, &task, slot);
    }
    node_task_free(&task);
}

static void open_wave(struct rollout_state *state)
{
    const struct rollout_policy *policy = &state->rollout->policy;
    size_t nodes = state->nodes, canary = state->canary;
    size_t size = policy->batch_is_percent ? (nodes * policy->batch + 99) / 100 : policy->batch;

    if (state->next < canary) {
        state->wave_end = canary;
        enter_phase(state, xstrdup("canary"));
    } else if (size) {
        state->wave_end = nodes - state->next > size ? state->next + size : nodes;
        enter_phase(state, xasprintf("batch %zu of %zu", (state->next - canary) / size + 1,
                                     (nodes - canary + size - 1) / size));
    } else {
        state->wave_end = nodes;
        enter_phase(state, xstrdup(canary ? "after the canary" : "all nodes"));
    }
}

/* A signal that the caller ignores, as under nohup, stays ignored. */
static void start_watchers(struct rollout_state *state)
{
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
        struct sigaction old;

        ev_signal_init(&state->signals[i], on_signal, stop_signals[i]);
        state->signals[i].data = state;
        if (sigaction(stop_signals[i], NULL, &old) < 0 || old.sa_handler != SIG_IGN)
            ev_signal_start(state->loop, &state->signals[i]);
    }
    ev_now_update(state->loop);
    ev_timer_init(&state->ticker, on_tick, 1.0 / TICKS_A_SECOND, 1.0 / TICKS_A_SECOND);
    state->ticker.data = state;
    ev_timer_start(state->loop, &state->ticker);
}

static void run_all_nodes(struct rollout_state *state)
{
    size_t wished = state->rollout->policy.fanout;
    size_t at_once = fanout_reserve_fds(wished < state->nodes ? wished : state->nodes);

    while (state->next < state->nodes || fanout_busy(state->fanout)) {
        size_t busy = fanout_busy(state->fanout);

        if (state->halt ? state->next < state->nodes && !busy
                        : state->next < state->wave_end && busy < at_once)
            start_node(state, state->next++);
        else if (!busy)
            open_wave(state);
        else
            ev_run(state->loop, EVRUN_ONCE);
    }
}

static void tell_warnings(const struct rollout_state *state)
{
    struct strlist warnings = { 0 };

    fanout_take_warnings(state->fanout, &warnings);
    FOR_EACH (warning, &warnings) {
        state->observer->warn(state->observer->context, *warning);
        recorder_note(state->recorder, *warning);
    }
    strlist_free(&warnings);
}

/* "syncing" is stored first, so a run that is killed never leaves an old "synced" standing. */
static int run(const struct settings *settings, struct rollout_state *state, struct error *err)
{
    const struct strlist *names = &state->rollout->targets->nodes;
    const struct rollout_observer *observer = state->observer;
    struct error unrecorded;
    int result;

    for (size_t i = 0; i < names->count; i++)
        state->statuses[state->unstored++] = (struct node_status){ names->items[i], "syncing" };
    if (store_status(state, DB_UPDATE, err) < 0)
        return -1;
    start_watchers(state);
    fanout_use_cores(state->fanout);
    state->recorder = recorder_create(settings, &state->rollout->info, names);
    observer->began(observer->context, names->count, recorder_id(state->recorder));
    run_all_nodes(state);
    tell_warnings(state);
    if (!state->halt)
        enter_phase(state, xstrdup("done"));
    if (recorder_finish(state->recorder, &unrecorded) < 0)
        observer->warn(observer->context, unrecorded.text);
    result = store_status(state, DB_UPDATE, err);
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        ev_signal_stop(state->loop, &state->signals[i]);
    return result;
}

int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct rollout_observer *observer, struct error *err)
{
    static const struct fanout_handlers handlers = { on_event, on_end };
    size_t nodes = rollout->targets->nodes.count;
    struct rollout_state state = { rollout, observer, ev_loop_new(EVFLAG_NOENV),
                                   .settings = settings, .nodes = nodes };
    int result;

    if (!state.loop)
        return error_errno(err, "cannot make an event loop");
    state.canary = rollout->policy.canary < nodes ? rollout->policy.canary : nodes;
    state.slots = xcalloc(nodes, sizeof(*state.slots));
    state.statuses = xcalloc(nodes, sizeof(*state.statuses));
    state.fanout = fanout_create(state.loop, settings, !rollout->uses_shell, &handlers, err);
    result = state.fanout ? run(settings, &state, err) : -1;
    fanout_free(state.fanout);
    ev_loop_destroy(state.loop);
    free(state.slots);
    free(state.statuses);
    free(state.halt);
    return result;
}
