#include "postscripts/sdk/adapter.h"

#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/process.h"

struct railyard_step {
    const struct step *step;
    const void *data;
};

struct railyard_plan {
    struct plan *plan;
    const struct railyard_run *run;
};

/* This is what a step's "change" points to. */
struct step_data {
    /* For an undo step this is the number of the applied step, counted from 1; otherwise it is
     * 0. */
    size_t undoes;
    size_t size;
    _Alignas(max_align_t) unsigned char data[];
};

struct railyard_run {
    /* This must come first, because prepare() casts a pointer to it back to the whole struct. */
    struct script_ctx ctx;
    const struct railyard_postscript *postscript;
    void *state;
    struct error failure;
    struct buffer output;
    struct plan applied; /* A step that has been undone has a NULL resource. */
};

const char *railyard_argument(const struct railyard_run *run, size_t index)
{
    return index < run->ctx.words->count - 1 ? run->ctx.words->items[index + 1] : NULL;
}

int railyard_is_dry_run(const struct railyard_run *run)
{
    return ctx_is_dry(&run->ctx);
}

int railyard_is_at_boot(const struct railyard_run *run)
{
    return ctx_is_at_boot(&run->ctx);
}

static const char *subject_name(const struct railyard_run *run, const char *subject)
{
    return subject ? subject : run->ctx.words->items[0];
}

#define FORMAT_TEXT(text, format)                                                                  \
    char *(text);                                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        (text) = xvasprintf(format, args);                                                         \
        va_end(args);                                                                              \
    } while (0)

int railyard_fail(struct railyard_run *run, const char *format, ...)
{
    FORMAT_TEXT(text, format);

    error_format(&run->failure, ERR_SYSTEM, "%s", text);
    free(text);
    return -1;
}

void railyard_describe(struct railyard_run *run, const char *subject, const char *format, ...)
{
    FORMAT_TEXT(text, format);

    ctx_describe(&run->ctx, subject_name(run, subject), "%s", text);
    free(text);
}

void railyard_warn(struct railyard_run *run, const char *subject, const char *format, ...)
{
    FORMAT_TEXT(text, format);

    ctx_report(&run->ctx, subject_name(run, subject), MESSAGE_WARNING, "%s", text);
    free(text);
}

void railyard_fail_subject(struct railyard_run *run, const char *subject, const char *format, ...)
{
    FORMAT_TEXT(text, format);

    ctx_report(&run->ctx, subject_name(run, subject), MESSAGE_FAILURE, "%s", text);
    free(text);
}

void railyard_plan_add(struct railyard_plan *plan, const char *subject, const char *action,
                       const char *from, const char *to, const void *data, size_t size)
{
    struct step_data *change = xcalloc(1, sizeof(*change) + size);

    change->size = size;
    if (size)
        memcpy(change->data, data, size);
    plan_add(plan->plan, subject_name(plan->run, subject), action, from, to, change,
             sizeof(*change) + size);
    free(change);
}

const char *railyard_step_subject(const struct railyard_step *step)
{
    return step->step->resource;
}

const char *railyard_step_action(const struct railyard_step *step)
{
    return step->step->action;
}

const char *railyard_step_from(const struct railyard_step *step)
{
    return step->step->from;
}

const char *railyard_step_to(const struct railyard_step *step)
{
    return step->step->to;
}

const void *railyard_step_data(const struct railyard_step *step)
{
    return step->data;
}

/* The previous output is freed only after the command has run, because "argv" may point into it. */
const char *railyard_command(struct railyard_run *run, const char *const *argv, unsigned seconds)
{
    struct buffer output = { 0 };
    int result = process_check(argv, clock_now() + seconds, &output, &run->failure);

    buffer_free(&run->output);
    run->output = output;
    return result < 0 ? NULL : buffer_text(&run->output);
}

int railyard_command_status(struct railyard_run *run, const char *const *argv, unsigned seconds,
                            const char **output)
{
    struct buffer printed = { 0 };
    int status = process_run(argv, clock_now() + seconds, &printed, &run->failure);

    buffer_free(&run->output);
    run->output = printed;
    if (output)
        *output = buffer_text(&run->output);
    return status;
}

/* Converts a callback's result to 0 or -1. Every result but 0 is a failure, so that "return 1" is
 * never taken for success. */
static int check_result(struct railyard_run *run, int result, struct error *err)
{
    if (result != 0 && run->failure.kind == ERR_NONE)
        error_format(&run->failure, ERR_SYSTEM, "the postscript failed without giving a reason");
    if (result != 0)
        *err = run->failure;
    run->failure.kind = ERR_NONE;
    return result == 0 ? 0 : -1;
}

static int observe(struct script_ctx *inner, void *state, struct error *err)
{
    struct railyard_run *run = state;

    (void)inner;
    return check_result(run, run->postscript->observe(run, run->state), err);
}

static void plan_steps(const void *state, struct plan *plan)
{
    const struct railyard_run *run = state;

    run->postscript->plan(&(struct railyard_plan){ plan, run }, run->state);
}

static struct step *copy_step(struct plan *plan, const struct step *step, const char *from,
                              const char *to)
{
    const struct step_data *change = step->change;

    return plan_add(plan, step->resource, step->action, from, to, change,
                    sizeof(*change) + change->size);
}

static struct railyard_step view_of(const struct step *step)
{
    const struct step_data *change = step->change;

    return (struct railyard_step){ step, change->size ? change->data : NULL };
}

static int undo(struct railyard_run *run, struct step *applied, struct error *err)
{
    struct railyard_step view = view_of(applied);

    if (check_result(run, run->postscript->undo(run, run->state, &view), err) < 0)
        return -1;
    free(applied->resource);
    applied->resource = NULL;
    return APPLY_DONE;
}

static int apply(struct script_ctx *inner, void *state, const struct step *step, struct error *err)
{
    struct railyard_run *run = state;
    const struct step_data *change = step->change;
    struct railyard_step view = view_of(step);

    (void)inner;
    if (change->undoes)
        return undo(run, &run->applied.items[change->undoes - 1], err);
    if (check_result(run, run->postscript->apply(run, run->state, &view), err) < 0)
        return -1;
    copy_step(&run->applied, step, step->from, step->to);
    return APPLY_DONE;
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *plan)
{
    const struct railyard_run *run = state;

    for (size_t i = run->applied.count; i > 0; i--) {
        const struct step *step = &run->applied.items[i - 1];

        if (step->resource && strlist_has(resources, step->resource))
            ((struct step_data *)copy_step(plan, step, step->to, step->from)->change)->undoes = i;
    }
}

static int verify(struct script_ctx *inner, void *state, struct error *err)
{
    struct railyard_run *run = state;

    (void)inner;
    return run->postscript->verify
               ? check_result(run, run->postscript->verify(run, run->state), err)
               : 0;
}

static int prepare(struct script_ctx *inner, void **state, struct error *err)
{
    struct railyard_run *run = (struct railyard_run *)inner;
    const struct railyard_postscript *postscript = run->postscript;

    *state = run;
    if (!postscript->observe || !postscript->plan || !postscript->apply)
        return error_set(err, ERR_USAGE, "the program lacks observe, plan or apply");
    return postscript->usage ? 0 : ctx_refuse_arguments(inner, err);
}

static void release(void *state)
{
    struct railyard_run *run = state;

    plan_free(&run->applied);
    buffer_free(&run->output);
}

void adapter_execute(const struct railyard_postscript *postscript, void *state,
                     const struct job *job, struct event *finish)
{
    const struct builtin_stage stage = { observe, plan_steps, apply,
                                         postscript->undo ? plan_undo : NULL, verify };
    const struct builtin_stage *const stages[] = { &stage, NULL };
    struct railyard_run run = { .postscript = postscript, .state = state };

    ctx_init(&run.ctx, job, &job->scripts.items[0]);
    postscript_execute(
        &(struct postscript){ .prepare = prepare, .release = release, .stages = stages }, &run.ctx,
        finish);
    ctx_free(&run.ctx);
}
