/* Takes a built-in through its stages. */
#include "common/text.h"
#include "postscripts/runner/postscript.h"

/* One step can undo another, as a link that goes down loses its routes; later rounds mend that. */
enum { MOST_ROUNDS = 5, MOST_PASSES = 64 };

struct execution {
    struct run *run;
    const struct stage *stage;
    void *state;
    struct strlist touched; /* subjects with steps that were taken and not undone */
    struct strlist risked;  /* subjects whose risky steps nobody has confirmed */
    struct execution *earlier;
};

/* Also fails a subject that needs a failed one. Two may need each other. */
static bool is_stopped(struct run *run, const char *name)
{
    struct subject *subject = run_subject(run, name);

    if (!subject->visiting) {
        subject->visiting = true;
        FOR_EACH (needed, &subject->needs)
            if (!run_has_failed(run, name) && is_stopped(run, *needed))
                run_find(run, name, FINDING_FAILURE, "it needs %s, which failed", *needed);
        subject->visiting = false;
    }
    return run_has_failed(run, name);
}

static void refuse_step(struct run *run, const struct step *step)
{
    char *text = step_text(step);

    if (step->refusal)
        run_find(run, step->subject, FINDING_FAILURE, "will not %s: %s", text, step->refusal);
    else if (step->disrupts && !run->may_disrupt && !run_is_dry(run))
        run_find(run, step->subject, FINDING_FAILURE,
                 "will not %s, since %s; pass --disrupt to go ahead", text, step->disrupts);
    free(text);
}

/* Before any step is taken, so that a refused subject stays whole. */
static void screen_steps(struct execution *execution, const struct plan *plan)
{
    struct run *run = execution->run;
    struct error err;

    FOR_EACH (step, plan)
        if (!run_has_failed(run, step->subject))
            refuse_step(run, step);
    FOR_EACH (step, plan) {
        if (!step->risky || run_is_dry(run) || is_stopped(run, step->subject))
            continue;
        if (guard_arm(&run->guard, &err) == 0)
            strlist_add_once(&execution->risked, step->subject);
        else
            run_find(run, step->subject, FINDING_FAILURE,
                     "a step could cut the node off, and cannot be guarded: %s", err.text);
    }
}

static void take_step(struct execution *execution, const struct step *step, int round)
{
    struct run *run = execution->run;
    char *text = step_text(step);
    struct error err;

    if (round == MOST_ROUNDS) {
        run_find(run, step->subject, FINDING_FAILURE,
                 "'%s' does not last; something else may manage it", text);
    } else if (run_is_dry(run)) {
        run_announce(run, step, "would ");
        run_subject(run, step->subject)->changed = true;
    } else {
        int result;

        run_announce(run, step, "");
        strlist_add_once(&execution->touched, step->subject);
        result = execution->stage->apply(run, execution->state, step, &err);
        if (result < 0)
            run_find_named(run, step->subject, FINDING_FAILURE, err.failure, "cannot %s: %s", text,
                           err.text);
        else if (result == APPLY_DONE)
            run_subject(run, step->subject)->changed = true;
    }
    free(text);
}

static int converge(struct execution *execution, struct error *err)
{
    bool again = true;

    for (int round = 0; again && round <= MOST_ROUNDS; round++) {
        struct plan plan = { 0 };

        if (execution->stage->observe(execution->run, execution->state, err) < 0)
            return -1;
        execution->stage->plan(execution->state, &plan);
        screen_steps(execution, &plan);
        again = false;
        FOR_EACH (step, &plan) {
            if (!is_stopped(execution->run, step->subject)) {
                take_step(execution, step, round);
                again = !run_is_dry(execution->run);
            }
        }
        plan_free(&plan);
    }
    return 0;
}

/* Every step is tried even after one fails. Returns whether the subjects are as they were. */
static bool undo_subjects(struct execution *execution, const struct strlist *subjects,
                          struct error *err)
{
    const struct stage *stage = execution->stage;
    struct error problem;
    bool whole = true;

    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct plan plan = { 0 };

        /* What was last seen is still a better guide than giving up. */
        if (stage->observe(execution->run, execution->state, &problem) < 0) {
            *err = problem;
            whole = false;
        }
        stage->plan_undo(execution->state, subjects, &plan);
        if (!plan.count)
            return whole;
        error_set(err, ERR_SYSTEM, "the old settings do not last");
        FOR_EACH (step, &plan) {
            run_announce(execution->run, step, "undo: ");
            if (stage->apply(execution->run, execution->state, step, &problem) < 0)
                *err = problem;
        }
        plan_free(&plan);
    }
    return false;
}

static void undo_failed(struct execution *execution)
{
    const struct stage *stage = execution->stage;
    struct run *run = execution->run;
    struct strlist failed = { 0 };
    const char *obstacle =
        stage->undo_obstacle ? stage->undo_obstacle(run, execution->state) : NULL;
    struct error err;
    bool undone;

    FOR_EACH (subject, &execution->touched)
        if (is_stopped(run, *subject))
            strlist_add(&failed, *subject);
    if (obstacle) {
        FOR_EACH (subject, &failed)
            run_find(run, *subject, FINDING_NOTE, "that failure undoes nothing, since %s",
                     obstacle);
    } else if (failed.count && stage->plan_undo) {
        undone = undo_subjects(execution, &failed, &err) &&
                 (!stage->undone || stage->undone(run, execution->state, &err) == 0);
        FOR_EACH (subject, &failed) {
            strlist_remove(&execution->touched, *subject);
            run_subject(run, *subject)->undone = undone;
            if (undone)
                run_find(run, *subject, FINDING_NOTE, "it is back as it was");
            else
                run_find(run, *subject, FINDING_FAILURE, "the undo is incomplete: %s", err.text);
        }
    }
    strlist_free(&failed);
}

/* Which step did it is not known, so all go, the last stage's first. */
static int roll_back(struct execution *last, struct error *err)
{
    for (const struct execution *execution = last; execution; execution = execution->earlier)
        FOR_EACH (subject, &execution->touched)
            if (execution->stage->plan_undo)
                run_find(last->run, *subject, FINDING_FAILURE, "rolled back");
    for (struct execution *execution = last; execution; execution = execution->earlier)
        undo_failed(execution);
    err->failure = FAIL_ROLLED_BACK;
    return error_prefix(err, "the node rolled the changes back");
}

static int confirm(struct execution *execution, struct error *err)
{
    int result =
        execution->run->guard.armed ? guard_confirm(&execution->run->guard, err) : GUARD_NO_WITNESS;

    if (result == GUARD_CONFIRMED)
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
            result = execution->stage->verify(execution->run, execution->state, err);
        if (result != VERIFY_AGAIN)
            return result;
    }
    return error_set(err, ERR_TIMEOUT, "the node keeps changing under the run");
}

/* A subject with a risky change that no witness has confirmed, or NULL. */
static const char *find_risked(const struct execution *last, bool only_failed)
{
    for (const struct execution *execution = last; execution; execution = execution->earlier)
        FOR_EACH (subject, &execution->risked)
            if (strlist_has(&execution->touched, *subject) &&
                (!only_failed || run_has_failed(last->run, *subject)))
                return *subject;
    return NULL;
}

/* Without a witness, a risky change stays only if its subject has verified. */
static int judge_risks(struct execution *last, struct error *err)
{
    const char *subject = find_risked(last, true);

    if (!subject)
        return 0;
    error_set(err, ERR_REFUSED, "%s leads to the management node, and does not work", subject);
    return roll_back(last, err);
}

static int run_stages(struct execution *earlier, struct run *run, const struct stage *const *stages,
                      void *state, struct error *err)
{
    struct execution execution = { run, *stages, state, .earlier = earlier };
    int result = run_stage(&execution, err);

    if (result == 0)
        result = stages[1] ? run_stages(&execution, run, stages + 1, state, err)
                           : judge_risks(&execution, err);
    else if (find_risked(&execution, false)) /* nothing will verify it now */
        result = roll_back(&execution, err);
    strlist_free(&execution.touched);
    strlist_free(&execution.risked);
    return result;
}

void postscript_execute(const struct postscript *postscript, struct run *run, struct event *finish)
{
    void *state = NULL;
    struct error err;
    int result = postscript->prepare(run, &state, &err);

    if (result == 0)
        result = run_stages(NULL, run, postscript->stages, state, &err);
    postscript->release(state);
    run_conclude(run, result < 0 ? &err : NULL, finish);
}
