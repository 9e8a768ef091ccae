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
    size_t *order; /* The next three, and "canary_end", are places in this. */
    size_t wave_start, next, wave_end;
    size_t asked; /* The nodes from "next" to here must wait at least until the next tick. */
    char *wave;   /* This is the phase of the present wave, or NULL between two. */
    size_t batch, batches, failures;
    size_t canary_end; /* Each canary that proves nothing moves this on by one. */
    char *halt;        /* If this is set, it says why no other node starts. */
};

/* This is a node's context in the fan-out. Its place among the slots is the node's number. */
struct node_slot {
    struct schedule_state *state;
    bool is_canary;
};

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

static bool is_canary_place(const struct schedule_state *state, size_t place)
{
    return place >= state->schedule->policy.ungated.count && place < state->canary_end;
}

static void extend_wave(struct schedule_state *state, size_t end)
{
    const struct schedule *schedule = state->schedule;

    for (; state->wave_end < end; state->wave_end++) {
        size_t node = state->order[state->wave_end];

        state->slots[node].is_canary = is_canary_place(state, state->wave_end);
        if (schedule->handlers->enlisted)
            schedule->handlers->enlisted(schedule->context, node);
    }
}

/* A node that has nothing to do, or on which nothing is done, proves nothing. */
static void replace_canary(struct node_slot *slot)
{
    struct schedule_state *state = slot->state;

    if (slot->is_canary && !state->halt && state->canary_end < state->schedule->count)
        extend_wave(state, ++state->canary_end);
    slot->is_canary = false;
}

static struct schedule_backlog backlog_of(const struct schedule *schedule)
{
    return schedule->handlers->backlog ? schedule->handlers->backlog(schedule->context)
                                       : (struct schedule_backlog){ 0 };
}

static size_t count_failures(const struct schedule_state *state)
{
    return state->failures + backlog_of(state->schedule).failed;
}

static void check_failure_limit(struct schedule_state *state)
{
    size_t limit = state->schedule->policy.max_failures;

    if (!state->halt && state->next < state->schedule->count && count_failures(state) > limit)
        halt(state, xasprintf("the failures exceeded --max-failures %zu", limit));
}

static void on_end(void *context, const struct report *report)
{
    struct node_slot *slot = context;
    struct schedule_state *state = slot->state;
    const struct schedule *schedule = state->schedule;

    schedule->handlers->ended(schedule->context, node_of(slot), report);
    state->failures += report->outcome == OUTCOME_FAILED;
    if (report->outcome > OUTCOME_FAILED)
        replace_canary(slot);
    if (report->outcome == OUTCOME_FAILED && slot->is_canary && state->next < schedule->count)
        halt(state, xasprintf("the canary %s did not succeed", report->node));
    check_failure_limit(state);
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct schedule_state *state = signal->data;

    (void)loop, (void)events;
    halt(state, xstrdup("the run was interrupted"));
    fanout_interrupt(state->fanout);
    if (state->schedule->handlers->interrupted)
        state->schedule->handlers->interrupted(state->schedule->context);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct schedule_state *state = timer->data;

    (void)loop, (void)events;
    state->schedule->handlers->tick(state->schedule->context);
    state->asked = 0;
    check_failure_limit(state);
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

/* The report never gets an END, since it shows nothing of the node's state. */
static void end_without_work(struct node_slot *slot, const struct job *job)
{
    struct report report;

    debug_log("%s: not started; only the gate is owed", job->node);
    report_init(&report, job, NULL);
    report.outcome = OUTCOME_UNCHANGED;
    on_end(slot, &report);
    report_free(&report);
}

/* "refusal" is NULL unless may_start() has refused the node. */
static void start_node(struct schedule_state *state, size_t node, const struct error *refusal)
{
    const struct schedule *schedule = state->schedule;
    struct node_slot *slot = &state->slots[node];
    struct node_task task = { .names.lookups = state->halt || refusal ? NULL : state->lookups };
    struct error err;
    int result = schedule->handlers->prepare(schedule->context, node, &task, &err);

    slot->state = state;
    if (state->halt) {
        error_named(&err, ERR_REFUSED, FAIL_NOT_STARTED, "not started, because %s", state->halt);
        end_unstarted(slot, &task.job, OUTCOME_SKIPPED, &err);
    } else if (refusal) {
        end_unstarted(slot, &task.job,
                      refusal->kind == ERR_TIMEOUT ? OUTCOME_SKIPPED : OUTCOME_FAILED, refusal);
    } else if (result < 0 && task.names.awaited) {
        *APPEND(&state->waiting) = (struct waiting_node){ node, task.names.awaited };
    } else if (result < 0) {
        end_unstarted(slot, &task.job, OUTCOME_FAILED, &err);
    } else if (rollout_policy_is_ungated(&schedule->policy, node)) {
        end_without_work(slot, &task.job);
    } else {
        if (!task.job.scripts.count)
            replace_canary(slot);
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
        start_node(state, node, NULL);
        return true;
    }
    return false;
}

/* Starts the first node of the wave that need not wait. Returns false if there is none. */
static bool start_next_node(struct schedule_state *state)
{
    const struct schedule *schedule = state->schedule;

    for (size_t at = state->asked > state->next ? state->asked : state->next; at < state->wave_end;
         at++) {
        size_t node = state->order[at];
        struct error refusal;
        enum schedule_answer answer =
            schedule->handlers->may_start
                ? schedule->handlers->may_start(schedule->context, node, &refusal)
                : SCHEDULE_GO;

        state->asked = at + 1;
        if (answer == SCHEDULE_WAIT)
            continue;
        state->order[at] = state->order[state->next];
        state->order[state->next++] = node;
        start_node(state, node, answer == SCHEDULE_STOP ? &refusal : NULL);
        return true;
    }
    return false;
}

static char *name_batch(struct schedule_state *state)
{
    const struct schedule *schedule = state->schedule;
    const struct strlist *keys = schedule->policy.batch_keys;

    if (!state->batch++)
        state->batches =
            batches_count(&schedule->policy, state->order, schedule->count, state->next);
    return keys ? xasprintf("batch %zu of %zu (%.100s)", state->batch, state->batches,
                            keys->items[state->order[state->next]])
                : xasprintf("batch %zu of %zu", state->batch, state->batches);
}

static void open_wave(struct schedule_state *state)
{
    const struct schedule *schedule = state->schedule;
    bool is_canary = is_canary_place(state, state->next);

    if (state->next < schedule->policy.ungated.count)
        state->wave = xstrdup("the earlier work");
    else if (is_canary)
        state->wave = xstrdup("canary");
    else if (rollout_policy_has_batches(&schedule->policy))
        state->wave = name_batch(state);
    else
        state->wave = xstrdup(schedule->policy.canary ? "after the canary" : "all nodes");
    state->wave_start = state->next;
    enter_phase(state, xstrdup(state->wave));
    extend_wave(state, is_canary ? state->canary_end
                                 : batches_end(&schedule->policy, state->order, schedule->count,
                                               state->next));
}

/* Returns false while the next wave has to wait. */
static bool close_wave(struct schedule_state *state)
{
    const struct schedule *schedule = state->schedule;
    size_t failures = count_failures(state);
    enum schedule_answer answer = SCHEDULE_GO;
    struct error why;

    check_failure_limit(state);
    if (failures && state->next < schedule->count && is_canary_place(state, state->wave_start))
        halt(state, xstrdup("a canary did not succeed"));
    else if (failures && state->next < schedule->count &&
             (!state->batch || schedule->policy.max_failures == SIZE_MAX))
        halt(state,
             xasprintf("%zu node%s failed in %s", failures, failures == 1 ? "" : "s", state->wave));
    if (!state->halt && schedule->handlers->wave_ended)
        answer = schedule->handlers->wave_ended(schedule->context, state->wave,
                                                state->order + state->wave_start,
                                                state->wave_end - state->wave_start, &why);
    if (answer == SCHEDULE_WAIT)
        return false;
    if (answer == SCHEDULE_STOP)
        halt(state, xstrdup(why.text));
    free(state->wave);
    state->wave = NULL;
    return true;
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

/* Without batches, the failure limit bounds the damage only if no more nodes are at work than may
 * still fail. */
static bool may_risk_another(const struct schedule_state *state, size_t undecided)
{
    const struct rollout_policy *policy = &state->schedule->policy;

    return rollout_policy_has_batches(policy) ||
           count_failures(state) + undecided <= policy->max_failures;
}

/* Returns false if there is nothing to do but wait. */
static bool advance(struct schedule_state *state, size_t at_once)
{
    size_t busy = fanout_busy(state->fanout) + state->waiting.count;
    size_t undecided = busy + backlog_of(state->schedule).pending;

    if (start_waiting_node(state))
        return true;
    if (state->halt) {
        if (busy || state->next == state->schedule->count)
            return false;
        start_node(state, state->order[state->next++], NULL);
        return true;
    }
    if (state->next < state->wave_end)
        return busy < at_once && may_risk_another(state, undecided) && start_next_node(state);
    if (state->wave)
        return !undecided && close_wave(state);
    open_wave(state);
    return true;
}

static void run_all_nodes(struct schedule_state *state)
{
    size_t wished = state->schedule->policy.fanout, nodes = state->schedule->count;
    size_t at_once = fanout_reserve_fds(wished < nodes ? wished : nodes);

    debug_log("nodes: %zu in all, at most %zu at once", nodes, at_once);
    while (state->next < nodes || fanout_busy(state->fanout) || state->waiting.count ||
           backlog_of(state->schedule).pending || (state->wave && !state->halt))
        if (!advance(state, at_once))
            ev_run(state->loop, EVRUN_ONCE);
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
    size_t nodes = schedule->count,
           canary_end = schedule->policy.ungated.count + schedule->policy.canary;
    struct schedule_state state = { .schedule = schedule,
                                    .loop = ev_loop_new(EVFLAG_NOENV),
                                    .canary_end = canary_end < nodes ? canary_end : nodes };
    int result = -1;

    if (!state.loop)
        return error_errno(err, "cannot make an event loop");
    state.slots = xcalloc(nodes, sizeof(*state.slots));
    state.order = batches_order(&schedule->policy, nodes);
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
    free(state.order);
    free(state.wave);
    free(state.halt);
    return result;
}
