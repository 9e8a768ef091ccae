#include "engine/run/rollout.h"

#include <signal.h>

#include "db/cluster.h"
#include "engine/run/fanout.h"

enum { TICKS_A_SECOND = 10 };

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct progress {
    const struct rollout *rollout;
    const struct watcher *watcher;
    struct ev_loop *loop;
    struct fanout *fanout;
    struct recorder *recorder;
    ev_signal signals[ARRAY_LENGTH(stop_signals)];
    ev_timer ticker;
    unsigned ticks;

    struct turn *turns;
    const struct settings *settings;
    struct node_status *statuses; /* those that are yet to be stored */
    size_t unstored;
    size_t nodes, next, wave_end, failures;
    size_t
        canary; /* where they end: a node with nothing to do proves nothing, and does not count */
    char *halt; /* why no other node starts, or NULL */
};

/* A node's context in the fan-out. */
struct turn {
    struct progress *progress;
};

static size_t node_of(const struct turn *turn)
{
    return (size_t)(turn - turn->progress->turns);
}

/* Takes over the text. */
static void enter_phase(struct progress *progress, char *phase)
{
    recorder_phase(progress->recorder, phase);
    progress->watcher->phase(progress->watcher->context, phase);
    free(phase);
}

/* Takes over the text. */
static void halt(struct progress *progress, char *why)
{
    if (progress->halt) {
        free(why);
        return;
    }
    progress->halt = why;
    enter_phase(progress, xasprintf("stopped: %s", why));
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    struct progress *progress = ((struct turn *)context)->progress;

    recorder_event(progress->recorder, node_of(context), report, event);
    progress->watcher->event(progress->watcher->context, node_of(context), report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct progress *progress = ((struct turn *)context)->progress;
    const struct pace *pace = &progress->rollout->pace;
    size_t node = node_of(context);
    bool failed = report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE;

    progress->statuses[progress->unstored++] = (struct node_status){
        progress->rollout->targets->nodes.items[node],
        failed                               ? "failed"
        : report->outcome == OUTCOME_SKIPPED ? "out-of-sync"
                                             : "synced",
    };
    recorder_ended(progress->recorder, node, report);
    progress->watcher->ended(progress->watcher->context, node, report);
    progress->failures += failed;
    if (!failed || progress->next == progress->nodes)
        return;
    if (node < progress->canary)
        halt(progress, xasprintf("the canary %s did not succeed", report->node));
    else if (progress->failures > pace->max_failures)
        halt(progress, xasprintf("the failures passed --max-failures %zu", pace->max_failures));
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct progress *progress = signal->data;

    (void)loop, (void)events;
    halt(progress, xstrdup("the run was interrupted"));
    fanout_interrupt(progress->fanout);
}

static int store_status(struct progress *progress, enum db_mode mode, struct error *err)
{
    if (progress->rollout->stores_status && progress->unstored &&
        cluster_write_status(progress->settings->state_folder, mode, "updatestatus",
                             progress->statuses, progress->unstored, err) < 0)
        return error_prefix(err, "cannot store updatestatus");
    progress->unstored = 0;
    return 0;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct progress *progress = timer->data;
    struct error tried_again;

    (void)loop, (void)events;
    if (progress->ticks % TICKS_A_SECOND == 0)
        recorder_flush(progress->recorder);
    if (++progress->ticks % TICKS_A_SECOND == 0)
        (void)store_status(progress, DB_TRY_UPDATE, &tried_again);
    progress->watcher->tick(progress->watcher->context);
}

static void end_unstarted(struct turn *turn, const struct job *job, enum outcome outcome,
                          const struct error *why)
{
    struct report report;

    report_init(&report, job, NULL);
    report_abandon(&report, outcome, why->failure, why->text);
    on_end(turn, &report);
    report_free(&report);
}

static void start_node(struct progress *progress, size_t node)
{
    const struct rollout *rollout = progress->rollout;
    struct turn *turn = &progress->turns[node];
    struct assignment assignment;
    struct error err;
    int result = targets_assign(rollout->targets, node, &assignment, &err);

    turn->progress = progress;
    if (result == 0)
        result = rollout->fill(rollout->context, node, &assignment, &err);
    if (progress->halt) {
        error_named(&err, ERR_REFUSED, FAIL_NOT_STARTED, "%s before its turn", progress->halt);
        end_unstarted(turn, &assignment.job, OUTCOME_SKIPPED, &err);
    } else if (result < 0) {
        end_unstarted(turn, &assignment.job, OUTCOME_FAILED, &err);
    } else {
        if (!assignment.job.scripts.count && node < progress->canary &&
            progress->canary < progress->nodes)
            progress->wave_end = ++progress->canary;
        recorder_started(progress->recorder, node);
        progress->watcher->started(progress->watcher->context, node);
        fanout_start(progress->fanout, &assignment, turn);
    }
    assignment_free(&assignment);
}

static void open_wave(struct progress *progress)
{
    const struct pace *pace = &progress->rollout->pace;
    size_t nodes = progress->nodes, canary = progress->canary;
    size_t size = pace->batch_is_percent ? (nodes * pace->batch + 99) / 100 : pace->batch;

    if (progress->next < canary) {
        progress->wave_end = canary;
        enter_phase(progress, xstrdup("canary"));
    } else if (size) {
        progress->wave_end = nodes - progress->next > size ? progress->next + size : nodes;
        enter_phase(progress, xasprintf("batch %zu of %zu", (progress->next - canary) / size + 1,
                                        (nodes - canary + size - 1) / size));
    } else {
        progress->wave_end = nodes;
        enter_phase(progress, xstrdup(canary ? "after the canary" : "all nodes"));
    }
}

/* A signal that the caller ignores, as under nohup, stays ignored. */
static void start_watchers(struct progress *progress)
{
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
        struct sigaction old;

        ev_signal_init(&progress->signals[i], on_signal, stop_signals[i]);
        progress->signals[i].data = progress;
        if (sigaction(stop_signals[i], NULL, &old) < 0 || old.sa_handler != SIG_IGN)
            ev_signal_start(progress->loop, &progress->signals[i]);
    }
    ev_now_update(progress->loop);
    ev_timer_init(&progress->ticker, on_tick, 1.0 / TICKS_A_SECOND, 1.0 / TICKS_A_SECOND);
    progress->ticker.data = progress;
    ev_timer_start(progress->loop, &progress->ticker);
}

static void visit_all(struct progress *progress)
{
    size_t wished = progress->rollout->pace.fanout;
    size_t at_once = fanout_afford(wished < progress->nodes ? wished : progress->nodes);

    while (progress->next < progress->nodes || fanout_busy(progress->fanout)) {
        size_t busy = fanout_busy(progress->fanout);

        if (progress->halt ? progress->next < progress->nodes && !busy
                           : progress->next < progress->wave_end && busy < at_once)
            start_node(progress, progress->next++);
        else if (!busy)
            open_wave(progress);
        else
            ev_run(progress->loop, EVRUN_ONCE);
    }
}

static void tell_warnings(const struct progress *progress)
{
    struct strlist warnings = { 0 };

    fanout_take_warnings(progress->fanout, &warnings);
    FOR_EACH (warning, &warnings) {
        progress->watcher->warn(progress->watcher->context, *warning);
        recorder_note(progress->recorder, *warning);
    }
    strlist_free(&warnings);
}

/* "syncing" is stored first, so a run that is killed never leaves an old "synced" standing. */
static int run(const struct settings *settings, struct progress *progress, struct error *err)
{
    const struct strlist *names = &progress->rollout->targets->nodes;
    const struct watcher *watcher = progress->watcher;
    struct error unrecorded;
    int result;

    for (size_t i = 0; i < names->count; i++)
        progress->statuses[progress->unstored++] =
            (struct node_status){ names->items[i], "syncing" };
    if (store_status(progress, DB_UPDATE, err) < 0)
        return -1;
    start_watchers(progress);
    fanout_use_cores(progress->fanout);
    progress->recorder = recorder_create(settings, &progress->rollout->heading, names);
    watcher->began(watcher->context, names->count, recorder_id(progress->recorder));
    visit_all(progress);
    tell_warnings(progress);
    if (!progress->halt)
        enter_phase(progress, xstrdup("done"));
    if (recorder_finish(progress->recorder, &unrecorded) < 0)
        watcher->warn(watcher->context, unrecorded.text);
    result = store_status(progress, DB_UPDATE, err);
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        ev_signal_stop(progress->loop, &progress->signals[i]);
    return result;
}

int rollout_run(const struct settings *settings, const struct rollout *rollout,
                const struct watcher *watcher, struct error *err)
{
    static const struct fanout_handlers handlers = { on_event, on_end };
    size_t nodes = rollout->targets->nodes.count;
    struct progress progress = { rollout, watcher, ev_loop_new(EVFLAG_NOENV), .settings = settings,
                                 .nodes = nodes };
    int result;

    if (!progress.loop)
        return error_errno(err, "cannot make an event loop");
    progress.canary = rollout->pace.canary < nodes ? rollout->pace.canary : nodes;
    progress.turns = xcalloc(nodes, sizeof(*progress.turns));
    progress.statuses = xcalloc(nodes, sizeof(*progress.statuses));
    progress.fanout = fanout_create(progress.loop, settings, !rollout->uses_shell, &handlers, err);
    result = progress.fanout ? run(settings, &progress, err) : -1;
    fanout_free(progress.fanout);
    ev_loop_destroy(progress.loop);
    free(progress.turns);
    free(progress.statuses);
    free(progress.halt);
    return result;
}
