#include "engine/run/schedule.h"

#include <signal.h>
#include <string.h>

#include "common/debug.h"
#include "db/noderange/noderange.h"
#include "engine/resolve/name_lookups.h"
#include "engine/run/fanout.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct schedule_state {
    const struct schedule *schedule;
    struct ev_loop *loop;
    struct fanout *fanout;
    ev_signal signals[ARRAY_LENGTH(stop_signals)];
    ev_timer ticker;

    struct name_lookups *lookups;
    struct {
        struct waiting_node {
            size_t node;
            const struct name_answer *awaited;
        } * items;
        size_t count;
    } waiting;

    struct node_slot *slots;
    size_t next, wave_end, failures;
    /* The nodes before this one are canaries. A node with nothing to do proves nothing, so each
     * such canary moves this on by one. */
    size_t canary_end;
    char *halt; /* If this is set, it says why no other node starts. */
};

/* This is a node's context in the fan-out. Its place among the slots is the node's number. */
struct node_slot {
    struct schedule_state *state;
};

struct rollout_policy rollout_policy_unpaced(size_t fanout)
{
    return (struct rollout_policy){ .fanout = fanout, .max_failures = SIZE_MAX };
}

static size_t node_of(const struct node_slot *slot)
{
    return (size_t)(slot - slot->state->slots);
}

/* Announces a phase, and frees "phase". */
static void enter_phase(const struct schedule_state *state, char *phase)
{
    const struct schedule *schedule = state->schedule;

    debug_log("phase: %s", phase);
    if (schedule->handlers->phase)
        schedule->handlers->phase(schedule->context, phase);
    free(phase);
}

/* Stops more nodes from starting. Takes ownership of "why". */
static void halt(struct schedule_state *state, char *why)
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
    const struct schedule *schedule = ((struct node_slot *)context)->state->schedule;

    if (schedule->handlers->event)
        schedule->handlers->event(schedule->context, node_of(context), report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct schedule_state *state = ((struct node_slot *)context)->state;
    const struct schedule *schedule = state->schedule;
    size_t node = node_of(context), max_failures = schedule->policy.max_failures;
    bool failed = report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE;

    schedule->handlers->ended(schedule->context, node, report);
    state->failures += failed;
    if (!failed || state->next == schedule->count)
        return;
    if (node < state->canary_end)
        halt(state, xasprintf("the canary %s did not succeed", report->node));
    else if (state->failures > max_failures)
        halt(state, xasprintf("the failures exceeded --max-failures %zu", max_failures));
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct schedule_state *state = signal->data;

    (void)loop, (void)events;
    halt(state, xstrdup("the run was interrupted"));
    fanout_interrupt(state->fanout);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    const struct schedule *schedule = ((struct schedule_state *)timer->data)->schedule;

    (void)loop, (void)events;
    schedule->handlers->tick(schedule->context);
}

static void end_unstarted(struct node_slot *slot, const struct job *job, enum outcome outcome,
                          const struct error *why)
{
    struct report report;

    debug_log("%s: not started; ended as %s", job->node, outcome_name(outcome));
    report_init(&report, job, NULL);
    report_abandon(&report, outcome, why->failure, why->text);
    on_end(slot, &report);
    report_free(&report);
}

static void start_node(struct schedule_state *state, size_t node)
{
    const struct schedule *schedule = state->schedule;
    struct node_slot *slot = &state->slots[node];
    struct node_task task = { .names.lookups = state->halt ? NULL : state->lookups };
    struct error err;
    int result = schedule->handlers->prepare(schedule->context, node, &task, &err);

    slot->state = state;
    if (state->halt) {
        error_named(&err, ERR_REFUSED, FAIL_NOT_STARTED, "not started, because %s", state->halt);
        end_unstarted(slot, &task.job, OUTCOME_SKIPPED, &err);
    } else if (result < 0 && task.names.awaited) {
        *APPEND(&state->waiting) = (struct waiting_node){ node, task.names.awaited };
    } else if (result < 0) {
        end_unstarted(slot, &task.job, OUTCOME_FAILED, &err);
    } else {
        if (!task.job.scripts.count && node < state->canary_end &&
            state->canary_end < schedule->count)
            state->wave_end = ++state->canary_end;
        if (schedule->handlers->started)
            schedule->handlers->started(schedule->context, node);
        fanout_start(state->fanout, &task, slot);
    }
    node_task_free(&task);
}

/* Starts one of the nodes that need wait for a name no longer. Returns false if there is none. */
static bool start_waiting_node(struct schedule_state *state)
{
    FOR_EACH (waiting, &state->waiting) {
        size_t node = waiting->node, place = (size_t)(waiting - state->waiting.items);

        if (!state->halt && !waiting->awaited->is_final)
            continue;
        memmove(waiting, waiting + 1, (--state->waiting.count - place) * sizeof(*waiting));
        start_node(state, node);
        return true;
    }
    return false;
}

static void open_wave(struct schedule_state *state)
{
    const struct rollout_policy *policy = &state->schedule->policy;
    size_t nodes = state->schedule->count, canary = state->canary_end;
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
static void watch_signals(struct schedule_state *state)
{
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
        struct sigaction old;

        ev_signal_init(&state->signals[i], on_signal, stop_signals[i]);
        state->signals[i].data = state;
        if (sigaction(stop_signals[i], NULL, &old) < 0 || old.sa_handler != SIG_IGN)
            ev_signal_start(state->loop, &state->signals[i]);
    }
}

static void start_ticker(struct schedule_state *state)
{
    const double period = 1.0 / SCHEDULE_TICKS_A_SECOND;

    ev_timer_init(&state->ticker, on_tick, period, period);
    state->ticker.data = state;
    ev_timer_start(state->loop, &state->ticker);
}

static void run_all_nodes(struct schedule_state *state)
{
    size_t wished = state->schedule->policy.fanout, nodes = state->schedule->count;
    size_t at_once = fanout_reserve_fds(wished < nodes ? wished : nodes);

    debug_log("nodes: %zu in all, at most %zu at once", nodes, at_once);
    while (state->next < nodes || fanout_busy(state->fanout) || state->waiting.count) {
        size_t busy = fanout_busy(state->fanout) + state->waiting.count;

        if (start_waiting_node(state))
            continue;
        if (state->halt ? state->next < nodes && !busy
                        : state->next < state->wave_end && busy < at_once)
            start_node(state, state->next++);
        else if (!busy)
            open_wave(state);
        else
            ev_run(state->loop, EVRUN_ONCE);
    }
}

static void warn_of_unanswered_names(const struct schedule_state *state, struct strlist *warnings)
{
    struct strlist names = { 0 };
    char *range;

    name_lookups_list_unanswered(state->lookups, &names);
    range = noderange_fold(&names);
    if (names.count)
        strlist_addf(warnings,
                     "the name service did not answer for %.300s, so scripts may have lacked "
                     "IPADDR or MASTER_IP",
                     range);
    free(range);
    strlist_free(&names);
}

static void report_warnings(const struct schedule_state *state)
{
    const struct schedule *schedule = state->schedule;
    struct strlist warnings = { 0 };

    fanout_take_warnings(state->fanout, &warnings);
    warn_of_unanswered_names(state, &warnings);
    FOR_EACH (warning, &warnings) {
        if (schedule->handlers->warn)
            schedule->handlers->warn(schedule->context, *warning);
        if (schedule->warnings)
            strlist_add(schedule->warnings, *warning);
    }
    strlist_free(&warnings);
}

static int run(struct schedule_state *state, struct error *err)
{
    const struct schedule *schedule = state->schedule;
    const struct schedule_handlers *handlers = schedule->handlers;

    if (handlers->begin && handlers->begin(schedule->context, err) < 0)
        return -1;
    if (schedule->handles_signals)
        watch_signals(state);
    if (handlers->began)
        handlers->began(schedule->context);
    ev_now_update(state->loop);
    if (handlers->tick)
        start_ticker(state);
    fanout_use_cores(state->fanout);
    /* A signal that came during began() must stop the schedule before the first node starts. */
    ev_run(state->loop, EVRUN_NOWAIT);
    run_all_nodes(state);
    report_warnings(state);
    if (!state->halt)
        enter_phase(state, xstrdup("done"));
    return handlers->finish ? handlers->finish(schedule->context, err) : 0;
}

int schedule_run(const struct settings *settings, const struct schedule *schedule,
                 struct error *err)
{
    static const struct transport_handlers handlers = { .event = on_event, .ended = on_end };
    size_t nodes = schedule->count, canary = schedule->policy.canary;
    struct schedule_state state = { .schedule = schedule,
                                    .loop = ev_loop_new(EVFLAG_NOENV),
                                    .canary_end = canary < nodes ? canary : nodes };
    int result = -1;

    if (!state.loop)
        return error_errno(err, "cannot make an event loop");
    state.slots = xcalloc(nodes, sizeof(*state.slots));
    state.lookups = name_lookups_create(state.loop, settings->ssh.connect_timeout);
    state.fanout = fanout_create(state.loop, settings, schedule->transport, &handlers, err);
    if (state.fanout)
        result = run(&state, err);
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        ev_signal_stop(state.loop, &state.signals[i]);
    fanout_free(state.fanout);
    name_lookups_free(state.lookups);
    ev_loop_destroy(state.loop);
    free(state.waiting.items);
    free(state.slots);
    free(state.halt);
    return result;
}
