/* Takes a built-in through its stages. */
#include "common/text.h"
#include "postscripts/runner/postscript.h"

/* One step can undo another, as a link that goes down loses its routes; later rounds mend that. */
enum { MOST_ROUNDS = 5, MOST_PASSES = 64 };

struct execution {
    struct run *run;
    const struct stage *stage;
    void *state;
    struct strlist touched; /* subjects with steps taken since the stage last verified */
};

/* Also fails a subject that needs a failed one. */
static bool is_stopped(struct run *run, const char *name)
{
    const struct subject *subject = run_subject(run, name);

    if (run_has_failed(run, name))
        return true;
    FOR_EACH (needed, &subject->needs) {
        if (is_stopped(run, *needed)) {
            run_find(run, name, FINDING_FAILURE, "it needs %s, which failed", *needed);
            return true;
        }
    }
    return false;
}

/* Before any step is taken, so that a refused subject stays whole. */
static void refuse_steps(struct run *run, const struct plan *plan)
{
    FOR_EACH (step, plan) {
        char *text = step_text(step);

        if (!run_has_failed(run, step->subject)) {
            if (step->refusal)
                run_find(run, step->subject, FINDING_FAILURE, "will not %s: %s", text,
                         step->refusal);
            else if (step->disrupts && !run->may_disrupt && !run_is_dry(run))
                run_find(run, step->subject, FINDING_FAILURE,
                         "will not %s, since %s; pass --disrupt to go ahead", text, step->disrupts);
        }
        free(text);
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
            run_find(run, step->subject, FINDING_FAILURE, "cannot %s: %s", text, err.text);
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
        refuse_steps(execution->run, &plan);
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
    for (int round = 0; round < MOST_ROUNDS; round++) {
        struct plan plan = { 0 };

        if (execution->stage->observe(execution->run, execution->state, err) < 0)
            return false;
        execution->stage->plan_undo(execution->state, subjects, &plan);
        if (!plan.count)
            return true;
        error_set(err, ERR_SYSTEM, "the old settings do not last");
        FOR_EACH (step, &plan) {
            struct error step_err;

            run_announce(execution->run, step, "undo: ");
            if (execution->stage->apply(execution->run, execution->state, step, &step_err) < 0)
                *err = step_err;
        }
        plan_free(&plan);
    }
    return false;
}

static void undo_failed(struct execution *execution)
{
    struct strlist failed = { 0 };
    struct error err;
    bool undone;

    FOR_EACH (subject, &execution->touched)
        if (is_stopped(execution->run, *subject))
            strlist_add(&failed, *subject);
    if (failed.count && execution->stage->plan_undo) {
        undone = undo_subjects(execution, &failed, &err);
        FOR_EACH (subject, &failed) {
            run_subject(execution->run, *subject)->undone = undone;
            if (undone)
                run_find(execution->run, *subject, FINDING_NOTE, "it is back as it was");
            else
                run_find(execution->run, *subject, FINDING_FAILURE, "the undo is incomplete: %s",
                         err.text);
        }
    }
    strlist_free(&failed);
    strlist_free(&execution->touched);
}

static int run_stage(struct run *run, const struct stage *stage, void *state, struct error *err)
{
    struct execution execution = { run, stage, state };

    for (int pass = 0; pass < MOST_PASSES; pass++) {
        int result = converge(&execution, err);

        undo_failed(&execution);
        if (result == 0)
            result = stage->verify(run, state, err);
        if (result != VERIFY_AGAIN)
            return result;
    }
    return error_set(err, ERR_TIMEOUT, "the node keeps changing under the run");
}

void postscript_execute(const struct postscript *postscript, struct run *run, struct event *finish)
{
    void *state = NULL;
    struct error err;
    int result = postscript->prepare(run, &state, &err);

    for (const struct stage *const *stage = postscript->stages; result == 0 && *stage; stage++)
        result = run_stage(run, *stage, state, &err);
    postscript->release(state);
    run_conclude(run, result < 0 ? err.text : NULL, finish);
}
