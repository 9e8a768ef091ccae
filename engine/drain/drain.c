#include "engine/drain/drain.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/runs/runs.h"
#include "engine/node_buckets.h"

enum {
    OUTAGE_SECONDS = 300, /* slurmctld may restart, as when its configuration is what changes. */
    MOST_VAIN_UPDATES = 5,
};

struct drain {
    struct drain_request request;
    const struct strlist *names;
    struct drain_rules rules;
    pthread_t thread;
    bool has_thread;
    struct slurm_nodes shown; /* While the thread runs, only it uses this and the next three. */
    double failing_since, quiet_since;
    int64_t ended_run; /* This saves asking about the same run for each of its nodes. */

    pthread_mutex_t lock; /* This guards the rest. */
    pthread_cond_t changed;
    struct drain_node *nodes;
    struct drain_progress {
        bool is_due; /* drain_collect() has yet to report it */
        bool is_announced;
        unsigned vain_updates;
    } * progress;
    size_t collected; /* drain_collect() goes on here. */
    struct strlist notes;
    bool has_news, hurries, ends;
};

/* These calls fail only if the lock is misused. */
static void require(int result)
{
    if (result != 0 && result != ETIMEDOUT)
        abort();
}

static void enter(struct drain *drain)
{
    require(pthread_mutex_lock(&drain->lock));
}

static void leave(struct drain *drain, bool has_news)
{
    drain->has_news = drain->has_news || has_news;
    if (has_news)
        require(pthread_cond_signal(&drain->changed));
    require(pthread_mutex_unlock(&drain->lock));
}

/* If the records cannot be read, the other run is taken to be alive. */
static bool is_recorded_as_running(const char *state_dir, int64_t run)
{
    struct run_records found = { 0 };
    struct error unreadable;
    struct runs *runs = runs_open(state_dir, false, &unreadable);
    bool is_alive =
        !runs ||
        runs_find(runs, &(struct run_filter){ .id = run, .most = 1 }, &found, &unreadable) < 0 ||
        (found.count && found.items->id == run && found.items->state == RUN_RUNNING);

    run_records_free(&found);
    runs_close(runs);
    return is_alive;
}

static bool is_running(void *context, int64_t run)
{
    struct drain *drain = context;

    if (run != drain->ended_run && is_recorded_as_running(drain->request.state_dir, run))
        return true;
    drain->ended_run = run;
    return false;
}

static void give_up(struct drain *drain, const struct error *failure)
{
    struct error why;

    error_named(&why, ERR_SYSTEM, FAIL_DRAIN, "%s", failure->text);
    for (size_t i = 0; i < drain->names->count; i++)
        drain_plan_give_up(&drain->nodes[i], &why);
}

static void note_outage(struct drain *drain, const struct error *failure)
{
    if (drain->failing_since <= 0) {
        drain->failing_since = clock_now();
        strlist_addf(&drain->notes, "waiting for Slurm: %s", failure->text);
    }
    if (drain->hurries || clock_now() - drain->failing_since > OUTAGE_SECONDS)
        give_up(drain, failure);
}

static void announce_wait(struct drain *drain, size_t node, struct node_bucket **waits)
{
    enum drain_stage stage = drain->nodes[node].stage;

    if (drain->progress[node].is_announced || (stage != DRAIN_WAITING && stage != DRAIN_BOOTING))
        return;
    drain->progress[node].is_announced = true;
    node_buckets_add(waits,
                     stage == DRAIN_WAITING ? "drained; waiting for jobs to end"
                                            : "waiting for slurmd to start again",
                     drain->names->items[node]);
}

/* Groups the nodes to update by their new reason, which is empty for those to resume. "stages" are
 * from before Slurm was read, and a node that has moved on since needs a newer reading. */
static struct node_bucket *plan(struct drain *drain, const enum drain_stage *stages,
                                const struct error *last_failure)
{
    char *words = xasprintf("%s by %s", drain->request.subcommand, drain->request.user);
    char *reason = drain_plan_reason(&drain->rules, words);
    struct node_bucket *updates = NULL, *waits = NULL;

    for (size_t i = 0; i < drain->names->count; i++) {
        struct drain_node *node = &drain->nodes[i];
        enum drain_action action;

        if (node->stage != stages[i])
            continue;
        if (drain->hurries && node->stage == DRAIN_BOOTING) {
            node->stage = DRAIN_MARKING;
            node->mark =
                drain_plan_reason(&drain->rules, "interrupted before slurmd started again");
            node->fault = xmalloc(sizeof(*node->fault));
            error_named(node->fault, ERR_REFUSED, FAIL_INTERRUPTED,
                        "stopped before its slurmd started again");
        }
        action = drain_plan_step(&drain->rules, node,
                                 slurm_nodes_find(&drain->shown, node->slurm_name), clock_now());
        if (action || node->stage == DRAIN_IDLE)
            drain->quiet_since = clock_now();
        drain->progress[i].vain_updates = action ? drain->progress[i].vain_updates + 1 : 0;
        if (drain->progress[i].vain_updates > MOST_VAIN_UPDATES)
            drain_plan_give_up(node, last_failure);
        else if (action)
            node_buckets_add(&updates,
                             action == DRAIN_DRAIN  ? reason
                             : action == DRAIN_MARK ? node->mark
                                                    : "",
                             node->slurm_name);
        else
            announce_wait(drain, i, &waits);
    }
    node_buckets_list(&waits, &drain->notes);
    free(reason);
    free(words);
    return updates;
}

/* Reads Slurm's nodes and updates those that need it. Returns true if it has sent an update, which
 * the next round reads back. The lock is held only between the commands. */
static bool run_round(struct drain *drain, struct error *last_failure)
{
    enum drain_stage *stages = xcalloc(drain->names->count, sizeof(*stages));
    struct node_bucket *updates = NULL;
    struct slurm_nodes shown = { 0 };
    struct error failure;
    bool has_updates;
    int result;

    for (size_t i = 0; i < drain->names->count; i++)
        stages[i] = drain->nodes[i].stage;
    leave(drain, false);
    result = slurm_nodes_read(&shown, &failure);
    enter(drain);
    if (result < 0) {
        slurm_nodes_free(&shown);
        note_outage(drain, &failure);
    } else {
        slurm_nodes_free(&drain->shown);
        drain->shown = shown;
        drain->failing_since = 0;
        updates = plan(drain, stages, last_failure);
    }
    has_updates = updates;
    leave(drain, false);
    for (const struct node_bucket *update = updates; update; update = update->hh.next)
        if (slurm_nodes_update(&update->nodes, *update->key ? update->key : NULL, &failure) < 0)
            error_named(last_failure, ERR_SYSTEM, FAIL_DRAIN, "%s", failure.text);
    enter(drain);
    node_buckets_free(&updates);
    free(stages);
    return has_updates;
}

static bool waits_for_slurm(const struct drain *drain)
{
    for (size_t i = 0; i < drain->names->count; i++) {
        enum drain_stage stage = drain->nodes[i].stage;

        if (stage == DRAIN_WAITING || stage == DRAIN_IDLE ||
            (stage > DRAIN_WORKING && stage != DRAIN_SETTLED))
            return true;
    }
    return false;
}

static bool is_marking(const struct drain *drain)
{
    for (size_t i = 0; i < drain->names->count; i++)
        if (drain->nodes[i].stage == DRAIN_MARKING)
            return true;
    return false;
}

/* Slurm announces no change, so it is asked again after a pause, or at once if there is news. */
static void *watch_slurm(void *context)
{
    struct drain *drain = context;
    struct error last_failure;

    error_named(&last_failure, ERR_SYSTEM, FAIL_DRAIN,
                "Slurm does not show the state that scontrol has set");
    enter(drain);
    while (!drain->ends || is_marking(drain)) {
        double began = clock_now();
        struct timespec until;

        drain->has_news = false;
        if (waits_for_slurm(drain) && run_round(drain, &last_failure))
            continue;
        require(clock_gettime(CLOCK_MONOTONIC, &until));
        until.tv_sec +=
            drain->failing_since > 0
                ? 1
                : drain_plan_pause(clock_now() - began, clock_now() - drain->quiet_since);
        if (!drain->has_news && !drain->ends)
            require(pthread_cond_timedwait(&drain->changed, &drain->lock, &until));
    }
    leave(drain, false);
    return NULL;
}

/* Slurm may know a host under another name. Several of its nodes on one host count as none. */
static const char *slurm_name_of(const struct slurm_nodes *shown, const char *name)
{
    const char *found = NULL;

    if (slurm_nodes_find(shown, name))
        return name;
    FOR_EACH (node, shown) {
        if (text_equal(node->host_name, name) && found)
            return NULL;
        found = text_equal(node->host_name, name) ? node->name : found;
    }
    return found;
}

static int match_names(struct drain *drain, struct error *err)
{
    struct strlist unknown = { 0 };
    char *range;

    for (size_t i = 0; i < drain->names->count; i++) {
        const char *name = slurm_name_of(&drain->shown, drain->names->items[i]);

        if (name)
            drain->nodes[i].slurm_name = xstrdup(name);
        else
            strlist_add(&unknown, drain->names->items[i]);
    }
    if (!unknown.count)
        return 0;
    range = noderange_fold(&unknown);
    error_format(err, ERR_NOT_FOUND,
                 "%.300s is no NodeName or NodeHostName in Slurm; exclude those nodes", range);
    free(range);
    strlist_free(&unknown);
    return -1;
}

struct drain *drain_create(const struct drain_request *request, const struct strlist *names,
                           struct error *err)
{
    struct drain *drain = xmalloc(sizeof(*drain));
    pthread_condattr_t attributes;

    *drain = (struct drain){
        .request = *request,
        .names = names,
        .rules = { .effect = request->effect,
                   .idle_seconds = request->idle_seconds,
                   .is_running = is_running,
                   .context = drain },
        .quiet_since = clock_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .nodes = xcalloc(names->count, sizeof(*drain->nodes)),
        .progress = xcalloc(names->count, sizeof(*drain->progress)),
    };
    memcpy(drain->rules.tag, digest_of_text(request->work).text, sizeof(drain->rules.tag) - 1);
    require(pthread_condattr_init(&attributes));
    require(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    require(pthread_cond_init(&drain->changed, &attributes));
    require(pthread_condattr_destroy(&attributes));
    if (slurm_nodes_read(&drain->shown, err) == 0 && match_names(drain, err) == 0)
        return drain;
    error_format_prefix(err, "nothing was changed, because the nodes cannot be drained");
    drain_free(drain);
    return NULL;
}

/* The thread takes no signals, since the event loop handles them. */
void drain_start(struct drain *drain, int64_t run)
{
    sigset_t all, before;

    drain->rules.run = run;
    require(sigfillset(&all));
    require(pthread_sigmask(SIG_BLOCK, &all, &before));
    drain->has_thread = pthread_create(&drain->thread, NULL, watch_slurm, drain) == 0;
    require(pthread_sigmask(SIG_SETMASK, &before, NULL));
}

void drain_enlist(struct drain *drain, size_t node, bool gets_no_work)
{
    const struct drain_takeover *takeover = &drain->request.takeover;
    const char *name = drain->names->items[node];

    enter(drain);
    if (takeover->nodes && strlist_sorted_has(takeover->nodes, name)) {
        drain->nodes[node].undone.items = takeover->runs;
        drain->nodes[node].undone.count =
            takeover->counts[strlist_sorted_find(takeover->nodes, name)];
    }
    drain->nodes[node].gets_no_work = gets_no_work;
    drain->nodes[node].stage = DRAIN_WAITING;
    drain->nodes[node].since = clock_now();
    leave(drain, true);
}

int drain_take(struct drain *drain, size_t node, struct error *err)
{
    struct drain_node *entry = &drain->nodes[node];
    int result;

    if (!drain->has_thread)
        return error_named(err, ERR_SYSTEM, FAIL_DRAIN, "cannot start a thread to drain it");
    enter(drain);
    result = entry->stage == DRAIN_REFUSED ? -1 : entry->stage == DRAIN_IDLE;
    if (result < 0)
        *err = *entry->fault;
    if (result > 0)
        entry->stage = DRAIN_WORKING;
    leave(drain, false);
    return result;
}

bool drain_release(struct drain *drain, size_t node, const struct report *report, bool was_started)
{
    struct drain_node *entry = &drain->nodes[node];
    bool is_due;

    enter(drain);
    is_due = drain->has_thread && entry->stage != DRAIN_UNLISTED;
    if (is_due) {
        char *failure = xasprintf("%s failed: %s", drain->request.subcommand,
                                  report->cause ? report->cause : "");

        drain_plan_release(&drain->rules, entry, was_started ? report->outcome : OUTCOME_SKIPPED,
                           failure, clock_now());
        free(failure);
        drain->progress[node] = (struct drain_progress){ .is_due = true };
    }
    leave(drain, is_due);
    return is_due;
}

bool drain_collect(struct drain *drain, size_t *node, struct error *fault)
{
    bool found = false;

    enter(drain);
    for (; !found && drain->collected < drain->names->count; drain->collected++) {
        const struct drain_node *entry = &drain->nodes[drain->collected];

        found = drain->progress[drain->collected].is_due && entry->stage == DRAIN_SETTLED;
        if (found) {
            *node = drain->collected;
            *fault = entry->fault ? *entry->fault : (struct error){ 0 };
            drain->progress[*node].is_due = false;
        }
    }
    if (!found)
        drain->collected = 0;
    leave(drain, false);
    return found;
}

void drain_take_notes(struct drain *drain, struct strlist *notes)
{
    enter(drain);
    strlist_add_all(notes, &drain->notes);
    strlist_free(&drain->notes);
    leave(drain, false);
}

void drain_hurry(struct drain *drain)
{
    enter(drain);
    drain->hurries = true;
    leave(drain, true);
}

static void stop_thread(struct drain *drain)
{
    enter(drain);
    drain->ends = drain->hurries = true;
    leave(drain, true);
    if (drain->has_thread)
        require(pthread_join(drain->thread, NULL));
    drain->has_thread = false;
}

void drain_finish(struct drain *drain, struct strlist *lines)
{
    struct node_bucket *buckets = NULL;

    stop_thread(drain);
    for (size_t i = 0; i < drain->names->count; i++) {
        const struct drain_node *node = &drain->nodes[i];
        const struct slurm_node *shown = slurm_nodes_find(&drain->shown, node->slurm_name);
        char *text = NULL;

        if (shown && (shown->is_drained || shown->is_down) &&
            (node->stage != DRAIN_UNLISTED || text_starts_with(shown->reason, DRAIN_REASON_START)))
            text = xasprintf("stays %s in Slurm: %.300s", shown->is_drained ? "drained" : "down",
                             shown->reason);
        else if (node->fault && node->has_failed)
            text = xasprintf("has failed, but could not be drained, and may get jobs: %s",
                             node->fault->text);
        else if (node->fault)
            text = xasprintf("may still be drained: %s", node->fault->text);
        if (text)
            node_buckets_add(&buckets, text, drain->names->items[i]);
        free(text);
    }
    node_buckets_list(&buckets, lines);
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    stop_thread(drain);
    for (size_t i = 0; i < drain->names->count; i++) {
        free(drain->nodes[i].slurm_name);
        free(drain->nodes[i].slurmd_started);
        free(drain->nodes[i].mark);
        free(drain->nodes[i].fault);
    }
    require(pthread_cond_destroy(&drain->changed));
    slurm_nodes_free(&drain->shown);
    strlist_free(&drain->notes);
    free(drain->nodes);
    free(drain->progress);
    free(drain);
}
