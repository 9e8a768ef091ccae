/* execute.c - runs a built-in's stages. For each stage it observes, plans and applies until the
 * plan is empty, undoes the resources that failed, has the watchdog confirm risky changes, and
 * verifies. */
#include "common/text.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/runner/relabel.h"

/* A stage may need several rounds, because one step can undo another: a link that goes down loses
 * its routes, for example. */
enum { MOST_ROUNDS = 5, MOST_PASSES = 64 };

struct execution {
    struct script_ctx *ctx;
    const struct builtin_stage *stage;
    void *state;
    struct strlist touched; /* These resources have steps that were taken and not undone. */
    struct strlist risked;  /* These resources have risky steps that are not confirmed. */
    struct old_labels old_labels;
    struct execution *earlier;
};

/* Returns true if the resource has failed, and first fails it if it needs one that has. "visiting"
 * ends the recursion when two resources need each other. */
static bool is_stopped(struct script_ctx *ctx, const char *name)
{
    struct resource *resource = ctx_resource(ctx, name);

    if (!resource->visiting) {
        resource->visiting = true;
        FOR_EACH (needed, &resource->needs)
            if (!ctx_has_failed(ctx, name) && is_stopped(ctx, *needed))
                ctx_report(ctx, name, MESSAGE_FAILURE, "it needs %s, which failed", *needed);
        resource->visiting = false;
    }
    return ctx_has_failed(ctx, name);
}

static void refuse_step(struct script_ctx *ctx, const struct step *step)
{
    char *text = step_text(step);

    if (step->refusal)
        ctx_report(ctx, step->resource, MESSAGE_FAILURE, "will not %s: %s", text, step->refusal);
    else if (step->disrupts && !ctx->may_disrupt && !ctx_is_dry(ctx))
        ctx_report(ctx, step->resource, MESSAGE_FAILURE,
                   "will not %s, since %s; pass --disrupt to go ahead", text, step->disrupts);
    free(text);
}

/* Fails the resources whose steps are refused, and arms the watchdog for risky steps. This comes
 * before any step is taken, so that a refused resource is left untouched. */
static void screen_steps(struct execution *execution, const struct plan *plan)
{
    struct script_ctx *ctx = execution->ctx;
    struct error err;

    FOR_EACH (step, plan)
        if (!ctx_has_failed(ctx, step->resource))
            refuse_step(ctx, step);
    FOR_EACH (step, plan) {
        if (!step->risky || ctx_is_dry(ctx) || is_stopped(ctx, step->resource))
            continue;
        if (watchdog_arm(&ctx->watchdog, &err) == 0)
            strlist_add_once(&execution->risked, step->resource);
        else
            ctx_report(ctx, step->resource, MESSAGE_FAILURE,
                       "a step could cut the node off, and the watchdog cannot be armed: %s",
                       err.text);
    }
}

static void take_step(struct execution *execution, const struct step *step, int round)
{
    struct script_ctx *ctx = execution->ctx;
    char *text = step_text(step);
    struct error err;

    if (round == MOST_ROUNDS) {
        ctx_report(ctx, step->resource, MESSAGE_FAILURE,
                   "'%s' is still needed after %d attempts; check whether another service, such as "
                   "NetworkManager, changes it back",
                   text, MOST_ROUNDS);
    } else if (ctx_is_dry(ctx)) {
        ctx_log_step(ctx, step, "would ");
        ctx_resource(ctx, step->resource)->changed = true;
    } else {
        int result;

        ctx_log_step(ctx, step, "");
        strlist_add_once(&execution->touched, step->resource);
        result = step->relabels ? relabel_apply(step, &execution->old_labels, &err)
                                : execution->stage->apply(ctx, execution->state, step, &err);
        if (result < 0)
            ctx_report_named(ctx, step->resource, MESSAGE_FAILURE, err.failure, "cannot %s: %s",
                             text, err.text);
        else if (result == APPLY_DONE)
            ctx_resource(ctx, step->resource)->changed = true;
    }
    free(text);
}

/* The labels come first, so that a daemon can read its files by the time that it is reloaded. */
static int observe_and_plan(struct execution *execution, struct plan *plan, struct error *err)
{
    struct plan own = { 0 };

    ctx_forget_watched_files(execution->ctx);
    if (execution->stage->observe(execution->ctx, execution->state, err) < 0 ||
        relabel_plan(execution->ctx, plan, err) < 0)
        return -1;
    execution->stage->plan(execution->state, &own);
    FOR_EACH (step, &own)
        *APPEND(plan) = *step;
    free(own.items);
    return 0;
}

static int converge(struct execution *execution, struct error *err)
{
    bool again = true;

    for (int round = 0; again && round <= MOST_ROUNDS; round++) {
        struct plan plan = { 0 };

        if (observe_and_plan(execution, &plan, err) < 0) {
            plan_free(&plan);
            return -1;
        }
        screen_steps(execution, &plan);
        again = false;
        FOR_EACH (step, &plan) {
            if (!is_stopped(execution->ctx, step->resource)) {
                take_step(execution, step, round);
                again = !ctx_is_dry(execution->ctx);
            }
        }
        plan_free(&plan);
    }
    return 0;
}

/* Undoes the steps of these resources, and continues after a step fails. Returns true if the
 * resources are back in their original state. */
static bool undo_resources(struct execution *execution, const struct strlist *resources,
                           struct error *err)
{
    const struct builtin_stage *stage = execution->stage;
    struct error problem;
    bool whole = true;

    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct plan plan = { 0 };

        /* If observing fails, planning from the last known state is better than giving up. */
        if (stage->observe(execution->ctx, execution->state, &problem) < 0) {
            *err = problem;
            whole = false;
        }
        stage->plan_undo(execution->state, resources, &plan);
        if (!plan.count)
            return whole;
        error_set(err, ERR_SYSTEM,
                  "the old settings did not stay in effect after they were restored");
        FOR_EACH (step, &plan) {
            ctx_log_step(execution->ctx, step, "undo: ");
            if (stage->apply(execution->ctx, execution->state, step, &problem) < 0)
                *err = problem;
        }
        plan_free(&plan);
    }
    return false;
}

static void undo_failed(struct execution *execution)
{
    const struct builtin_stage *stage = execution->stage;
    struct script_ctx *ctx = execution->ctx;
    struct strlist failed = { 0 };
    const char *obstacle =
        stage->undo_obstacle ? stage->undo_obstacle(ctx, execution->state) : NULL;
    struct error err;
    bool undone;

    FOR_EACH (resource, &execution->touched)
        if (is_stopped(ctx, *resource))
            strlist_add(&failed, *resource);
    if (obstacle) {
        FOR_EACH (resource, &failed)
            ctx_report(ctx, *resource, MESSAGE_NOTE, "the changes were not undone, since %s",
                       obstacle);
    } else if (failed.count && stage->plan_undo) {
        undone = undo_resources(execution, &failed, &err);
        undone = relabel_undo(&execution->old_labels, &failed, &err) == 0 && undone &&
                 (!stage->undone || stage->undone(ctx, execution->state, &err) == 0);
        FOR_EACH (resource, &failed) {
            strlist_remove(&execution->touched, *resource);
            ctx_resource(ctx, *resource)->undone = undone;
            if (undone)
                ctx_report(ctx, *resource, MESSAGE_NOTE, "it is back as it was");
            else
                ctx_report(ctx, *resource, MESSAGE_FAILURE, "the undo is incomplete: %s", err.text);
        }
    }
    strlist_free(&failed);
}

/* Undoes every stage, the last one first, because it is not known which step cut the node off.
 * Always returns -1. */
static int roll_back(struct execution *last, struct error *err)
{
    for (const struct execution *execution = last; execution; execution = execution->earlier)
        FOR_EACH (resource, &execution->touched)
            if (execution->stage->plan_undo)
                ctx_report(last->ctx, *resource, MESSAGE_FAILURE, "rolled back");
    for (struct execution *execution = last; execution; execution = execution->earlier)
        undo_failed(execution);
    err->failure = FAIL_ROLLED_BACK;
    return error_prefix(err, "the node rolled the changes back");
}

static int confirm(struct execution *execution, struct error *err)
{
    int result = execution->ctx->watchdog.armed ? watchdog_confirm(&execution->ctx->watchdog, err)
                                                : WATCHDOG_NO_CONFIRMER;

    if (result == WATCHDOG_CONFIRMED)
        strlist_free(&execution->risked);
    return result < 0 ? roll_back(execution, err) : 0;
}

static int run_stage(struct execution *execution, struct error *err)
{
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        int result = execution->stage->plan ? converge(execution, err) : 0;
        struct error unconfirmed;

        undo_failed(execution);
        if (confirm(execution, &unconfirmed) < 0) {
            *err = unconfirmed;
            return -1;
        }
        if (result == 0 && execution->stage->verify)
            result = execution->stage->verify(execution->ctx, execution->state, err);
        if (result != VERIFY_AGAIN)
            return result;
    }
    return error_set(err, ERR_TIMEOUT,
                     "the node's state keeps changing during the run; check whether another "
                     "service is changing it");
}

/* Returns a resource with a risky change that has not been confirmed, or NULL. */
static const char *find_risked(const struct execution *last, bool only_failed)
{
    for (const struct execution *execution = last; execution; execution = execution->earlier)
        FOR_EACH (resource, &execution->risked)
            if (strlist_has(&execution->touched, *resource) &&
                (!only_failed || ctx_has_failed(last->ctx, *resource)))
                return *resource;
    return NULL;
}

/* Rolls back if a resource with an unconfirmed risky change has failed. When the management node
 * cannot be asked, such a change is kept only if its resource passes verification. */
static int judge_risks(struct execution *last, struct error *err)
{
    const char *resource = find_risked(last, true);

    if (!resource)
        return 0;
    error_set(err, ERR_REFUSED, "%s leads to the management node, and does not work", resource);
    return roll_back(last, err);
}

static int run_stages(struct execution *earlier, struct script_ctx *ctx,
                      const struct builtin_stage *const *stages, void *state, struct error *err)
{
    struct execution execution = { ctx, *stages, state, .earlier = earlier };
    int result = run_stage(&execution, err);

    if (result == 0)
        result = stages[1] ? run_stages(&execution, ctx, stages + 1, state, err)
                           : judge_risks(&execution, err);
    else if (find_risked(&execution, false)) /* It can no longer be verified. */
        result = roll_back(&execution, err);
    strlist_free(&execution.touched);
    strlist_free(&execution.risked);
    old_labels_free(&execution.old_labels);
    return result;
}

void postscript_execute(const struct postscript *postscript, struct script_ctx *ctx,
                        struct event *finish)
{
    void *state = NULL;
    struct error err;
    int result;

    if (ctx->builtin &&
        builtin_arguments_parse(ctx->builtin, ctx->words, &ctx->arguments, &err) < 0) {
        ctx_finish(ctx, &err, finish);
        return;
    }
    result = postscript->prepare(ctx, &state, &err);

    if (result == 0)
        result = run_stages(NULL, ctx, postscript->stages, state, &err);
    postscript->release(state);
    ctx_finish(ctx, result < 0 ? &err : NULL, finish);
}
