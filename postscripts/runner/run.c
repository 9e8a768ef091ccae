#include "postscripts/runner/run.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/frames.h"

enum { MOST_RECORDED_STEPS = 2000 }; /* they must fit in one event; the output has them all */

static const struct {
    const char *label, *key;
} finding_names[FINDING_COUNT] = {
    [FINDING_NOTE] = { "note", "notes" },
    [FINDING_WARNING] = { "warning", "warnings" },
    [FINDING_UNMET] = { "unmet", "unmet" },
    [FINDING_FAILURE] = { "failed", "causes" },
};

void run_init(struct run *run, const struct job *job, const struct job_script *script)
{
    *run = (struct run){
        .job = job,
        .script = script,
        .words = &script->words,
        .deadline = clock_now() + job->time_limit,
        .steps = json_must(json_array()),
    };
    run->may_disrupt = run_is_at_boot(run);
}

void run_free(struct run *run)
{
    FOR_EACH (each, &run->subjects) {
        struct subject *subject = *each;

        for (int i = 0; i < FINDING_COUNT; i++)
            strlist_free(&subject->findings[i]);
        strlist_free(&subject->needs);
        json_decref(subject->facts);
        free(subject->summary);
        free(subject->name);
        free(subject);
    }
    free(run->subjects.items);
    json_decref(run->steps);
}

bool run_is_dry(const struct run *run)
{
    return run->job->mode != JOB_APPLY;
}

const char *run_variable(const struct run *run, const char *name)
{
    return pairs_get(&run->job->variables, name);
}

/* With neither variable, somebody typed the command. */
bool run_is_at_boot(const struct run *run)
{
    const char *pushed = run_variable(run, "UPDATENODE");

    return text_is_set(pushed) ? !text_equal(pushed, "1")
                               : text_is_set(run_variable(run, "NODESETSTATE"));
}

int run_refuse_arguments(const struct run *run, struct error *err)
{
    if (run->words->count > 1)
        return error_set(err, ERR_USAGE, "unknown argument '%.100s'; it takes none",
                         run->words->items[1]);
    return 0;
}

bool run_read_mode_option(const char *word, enum job_mode *mode)
{
    if (text_equal(word, "--check"))
        *mode = JOB_CHECK;
    else if (text_equal(word, "--dry-run"))
        *mode = *mode == JOB_CHECK ? JOB_CHECK : JOB_DRY_RUN;
    else
        return false;
    return true;
}

double run_deadline_in(const struct run *run, double seconds)
{
    double deadline = clock_now() + seconds;

    return deadline < run->deadline ? deadline : run->deadline;
}

static struct subject *find_subject(const struct run *run, const char *name)
{
    FOR_EACH (subject, &run->subjects)
        if (text_equal((*subject)->name, name))
            return *subject;
    return NULL;
}

struct subject *run_subject(struct run *run, const char *name)
{
    struct subject *subject = find_subject(run, name);

    if (!subject) {
        subject = xcalloc(1, sizeof(*subject));
        subject->name = xstrdup(name);
        subject->facts = json_must(json_object());
        *APPEND(&run->subjects) = subject;
    }
    return subject;
}

void run_find(struct run *run, const char *subject, enum finding finding, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    strlist_add_once(&run_subject(run, subject)->findings[finding], text);
    free(text);
}

void run_find_named(struct run *run, const char *subject, enum finding finding,
                    enum failure failure, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    run_find(run, subject, finding, "%s", text);
    if (finding == FINDING_FAILURE && !run->failure)
        run->failure = failure;
    free(text);
}

void run_describe(struct run *run, const char *name, const char *format, ...)
{
    struct subject *subject = run_subject(run, name);
    va_list args;

    va_start(args, format);
    free(subject->summary);
    subject->summary = xvasprintf(format, args);
    va_end(args);
}

bool run_has_failed(const struct run *run, const char *name)
{
    const struct subject *subject = find_subject(run, name);

    return subject && subject->findings[FINDING_FAILURE].count;
}

void run_list_failed(const struct run *run, struct strlist *names)
{
    FOR_EACH (subject, &run->subjects)
        if ((*subject)->findings[FINDING_FAILURE].count)
            strlist_add(names, (*subject)->name);
}

bool run_would_change(const struct run *run, const char *name)
{
    const struct subject *subject = find_subject(run, name);

    return subject && subject->changed;
}

int run_tell(const struct run *run, const struct event *event, struct error *err)
{
    return frames_send(run->guard.runner, event) < 0
               ? error_set(err, ERR_SYSTEM, "the node program has gone")
               : 0;
}

void run_say(const struct run *run, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    printf("%s: ", run->words->items[0]);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
    va_end(args);
}

void run_announce(struct run *run, const struct step *step, const char *how)
{
    json_t *object = json_must(json_object());
    char *text = step_text(step);

    printf("%s: %s%s", step->subject, how, text);
    if (step->disrupts)
        printf(" (disruptive: %s)", step->disrupts);
    if (step->risky)
        fputs(" (under the watchdog)", stdout);
    putchar('\n');
    fflush(stdout);
    free(text);
    json_put_if_set(object, "subject", step->subject);
    json_put_if_set(object, "action", step->action);
    json_put_if_set(object, "from", step->from);
    json_put_if_set(object, "to", step->to);
    json_put_if_set(object, "disrupts", step->disrupts);
    if (step->risky)
        json_put(object, "guarded", json_true());
    if (text_starts_with(how, "undo"))
        json_put(object, "undo", json_true());
    if (json_array_size(run->steps) < MOST_RECORDED_STEPS)
        json_push(run->steps, object);
    else
        json_decref(object);
}

static void judge_drift(struct run *run, struct subject *subject)
{
    if (run->job->mode != JOB_CHECK)
        return;
    if (subject->changed)
        run_find_named(run, subject->name, FINDING_FAILURE, FAIL_DRIFT,
                       "it differs from its definition");
    if (subject->findings[FINDING_UNMET].count)
        run_find(run, subject->name, FINDING_FAILURE, "a setting is unmet");
}

static enum outcome outcome_of(const struct subject *subject)
{
    if (subject->findings[FINDING_FAILURE].count)
        return OUTCOME_FAILED;
    return subject->changed ? OUTCOME_CHANGED : OUTCOME_UNCHANGED;
}

static void print_subject(const struct run *run, const struct subject *subject)
{
    enum outcome outcome = outcome_of(subject);
    const char *label = outcome == OUTCOME_FAILED                       ? "now"
                        : outcome == OUTCOME_CHANGED && run_is_dry(run) ? "would change from"
                                                                        : outcome_name(outcome);

    for (int i = 0; i < FINDING_COUNT; i++)
        FOR_EACH (text, &subject->findings[i])
            printf("%s: %s: %s\n", subject->name, finding_names[i].label, *text);
    if (subject->summary)
        printf("%s: %s: %s\n", subject->name, label, subject->summary);
}

static json_t *subject_to_json(const struct subject *subject)
{
    json_t *object = json_must(json_object());

    json_put_if_set(object, "name", subject->name);
    json_put_if_set(object, "result", outcome_name(outcome_of(subject)));
    for (int i = 0; i < FINDING_COUNT; i++)
        if (subject->findings[i].count)
            json_put(object, finding_names[i].key, json_from_list(&subject->findings[i]));
    if (subject->undone)
        json_put(object, "undone", json_true());
    if (json_object_update(object, subject->facts) < 0)
        out_of_memory();
    return object;
}

void run_conclude(struct run *run, const struct error *err, struct event *finish)
{
    json_t *subjects = json_must(json_array());
    struct strlist causes = { 0 };

    *finish = (struct event){ .kind = EVENT_FINISH };
    if (err)
        strlist_add(&causes, err->text);
    FOR_EACH (each, &run->subjects) {
        struct subject *subject = *each;

        judge_drift(run, subject);
        print_subject(run, subject);
        json_push(subjects, subject_to_json(subject));
        if (outcome_of(subject) > finish->outcome)
            finish->outcome = outcome_of(subject);
        FOR_EACH (cause, &subject->findings[FINDING_FAILURE])
            strlist_addf(&causes, "%s: %s", subject->name, *cause);
    }
    if (err)
        printf("%s: failed: %s\n", run->words->items[0], err->text);
    if (causes.count) {
        finish->outcome = OUTCOME_FAILED;
        finish->code = 1;
        finish->failure = err && err->failure ? err->failure : run->failure;
        finish->cause = strlist_join(&causes, "; ");
    }
    finish->details = json_must(json_pack("{sOso}", "steps", run->steps, "subjects", subjects));
    strlist_free(&causes);
}
