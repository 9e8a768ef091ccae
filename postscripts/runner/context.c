#include "postscripts/runner/context.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/frames.h"

/* The recorded steps must fit in one event. The printed output still has all of them. */
enum { MOST_RECORDED_STEPS = 2000 };

static const struct {
    const char *label, *key;
} severity_names[MESSAGE_COUNT] = {
    [MESSAGE_NOTE] = { "note", "notes" },
    [MESSAGE_WARNING] = { "warning", "warnings" },
    [MESSAGE_UNMET] = { "unmet", "unmet" },
    [MESSAGE_FAILURE] = { "failed", "causes" },
};

void ctx_init(struct script_ctx *ctx, const struct job *job, const struct job_script *script)
{
    *ctx = (struct script_ctx){
        .job = job,
        .script = script,
        .words = &script->words,
        .deadline = clock_now() + job->time_limit,
        .steps = json_must(json_array()),
    };
    ctx->may_disrupt = ctx_is_at_boot(ctx);
}

void ctx_forget_watched_files(struct script_ctx *ctx)
{
    FOR_EACH (file, &ctx->watched_files) {
        free(file->resource);
        free(file->path);
    }
    free(ctx->watched_files.items);
    ctx->watched_files.items = NULL;
    ctx->watched_files.count = 0;
}

void ctx_free(struct script_ctx *ctx)
{
    ctx_forget_watched_files(ctx);
    builtin_arguments_free(&ctx->arguments);
    FOR_EACH (each, &ctx->resources) {
        struct resource *resource = *each;

        for (int i = 0; i < MESSAGE_COUNT; i++)
            strlist_free(&resource->messages[i]);
        strlist_free(&resource->needs);
        json_decref(resource->facts);
        free(resource->summary);
        free(resource->name);
        free(resource);
    }
    free(ctx->resources.items);
    json_decref(ctx->steps);
}

bool ctx_is_dry(const struct script_ctx *ctx)
{
    return ctx->job->mode != JOB_APPLY;
}

const char *ctx_variable(const struct script_ctx *ctx, const char *name)
{
    return pairs_get(&ctx->job->variables, name);
}

/* If neither variable is set, an administrator typed the command on the node. */
bool ctx_is_at_boot(const struct script_ctx *ctx)
{
    const char *pushed = ctx_variable(ctx, "UPDATENODE");

    return text_is_set(pushed) ? !text_equal(pushed, "1")
                               : text_is_set(ctx_variable(ctx, "NODESETSTATE"));
}

int ctx_refuse_arguments(const struct script_ctx *ctx, struct error *err)
{
    if (ctx->words->count > 1)
        return error_set(err, ERR_USAGE, "unknown argument '%.100s'; it takes none",
                         ctx->words->items[1]);
    return 0;
}

bool ctx_read_mode_option(const char *word, enum job_mode *mode)
{
    if (text_equal(word, "--check"))
        *mode = JOB_CHECK;
    else if (text_equal(word, "--dry-run"))
        *mode = *mode == JOB_CHECK ? JOB_CHECK : JOB_DRY_RUN;
    else
        return false;
    return true;
}

double ctx_deadline_in(const struct script_ctx *ctx, double seconds)
{
    double deadline = clock_now() + seconds;

    return deadline < ctx->deadline ? deadline : ctx->deadline;
}

static struct resource *find_resource(const struct script_ctx *ctx, const char *name)
{
    FOR_EACH (resource, &ctx->resources)
        if (text_equal((*resource)->name, name))
            return *resource;
    return NULL;
}

struct resource *ctx_resource(struct script_ctx *ctx, const char *name)
{
    struct resource *resource = find_resource(ctx, name);

    if (!resource) {
        resource = xcalloc(1, sizeof(*resource));
        resource->name = xstrdup(name);
        resource->facts = json_must(json_object());
        *APPEND(&ctx->resources) = resource;
    }
    return resource;
}

void ctx_report(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    strlist_add_once(&ctx_resource(ctx, resource)->messages[severity], text);
    free(text);
}

void ctx_report_named(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                      enum failure failure, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    ctx_report(ctx, resource, severity, "%s", text);
    if (severity == MESSAGE_FAILURE && !ctx->failure)
        ctx->failure = failure;
    free(text);
}

void ctx_describe(struct script_ctx *ctx, const char *name, const char *format, ...)
{
    struct resource *resource = ctx_resource(ctx, name);
    va_list args;

    va_start(args, format);
    free(resource->summary);
    resource->summary = xvasprintf(format, args);
    va_end(args);
}

bool ctx_has_failed(const struct script_ctx *ctx, const char *name)
{
    const struct resource *resource = find_resource(ctx, name);

    return resource && resource->messages[MESSAGE_FAILURE].count;
}

void ctx_list_failed(const struct script_ctx *ctx, struct strlist *names)
{
    FOR_EACH (resource, &ctx->resources)
        if ((*resource)->messages[MESSAGE_FAILURE].count)
            strlist_add(names, (*resource)->name);
}

bool ctx_would_change(const struct script_ctx *ctx, const char *name)
{
    const struct resource *resource = find_resource(ctx, name);

    return resource && resource->changed;
}

int ctx_send_event(const struct script_ctx *ctx, const struct event *event, struct error *err)
{
    return frames_send(ctx->watchdog.runner, event) < 0
               ? error_set(err, ERR_SYSTEM, "lost contact with the main railyard-node process")
               : 0;
}

void ctx_log(const struct script_ctx *ctx, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    printf("%s: ", ctx->words->items[0]);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
    va_end(args);
}

void ctx_log_step(struct script_ctx *ctx, const struct step *step, const char *how)
{
    json_t *object = json_must(json_object());
    char *text = step_text(step);

    printf("%s: %s%s", step->resource, how, text);
    if (step->disrupts)
        printf(" (disruptive: %s)", step->disrupts);
    if (step->risky)
        fputs(" (under the watchdog)", stdout);
    putchar('\n');
    fflush(stdout);
    free(text);
    json_put_if_set(object, "subject", step->resource);
    json_put_if_set(object, "action", step->action);
    json_put_if_set(object, "from", step->from);
    json_put_if_set(object, "to", step->to);
    json_put_if_set(object, "disrupts", step->disrupts);
    if (step->risky)
        json_put(object, "guarded", json_true());
    if (text_starts_with(how, "undo"))
        json_put(object, "undo", json_true());
    if (json_array_size(ctx->steps) < MOST_RECORDED_STEPS)
        json_push(ctx->steps, object);
    else
        json_decref(object);
}

static void judge_drift(struct script_ctx *ctx, struct resource *resource)
{
    if (ctx->job->mode != JOB_CHECK)
        return;
    if (resource->changed)
        ctx_report_named(ctx, resource->name, MESSAGE_FAILURE, FAIL_DRIFT,
                         "it differs from its definition");
    if (resource->messages[MESSAGE_UNMET].count)
        ctx_report(ctx, resource->name, MESSAGE_FAILURE, "a setting is unmet");
}

static enum outcome outcome_of(const struct resource *resource)
{
    if (resource->messages[MESSAGE_FAILURE].count)
        return OUTCOME_FAILED;
    return resource->changed ? OUTCOME_CHANGED : OUTCOME_UNCHANGED;
}

static void print_resource(const struct script_ctx *ctx, const struct resource *resource)
{
    enum outcome outcome = outcome_of(resource);
    const char *label = outcome == OUTCOME_FAILED                       ? "now"
                        : outcome == OUTCOME_CHANGED && ctx_is_dry(ctx) ? "would change from"
                                                                        : outcome_name(outcome);

    for (int i = 0; i < MESSAGE_COUNT; i++)
        FOR_EACH (text, &resource->messages[i])
            printf("%s: %s: %s\n", resource->name, severity_names[i].label, *text);
    if (resource->summary)
        printf("%s: %s: %s\n", resource->name, label, resource->summary);
}

static json_t *resource_to_json(const struct resource *resource)
{
    json_t *object = json_must(json_object());

    json_put_if_set(object, "name", resource->name);
    json_put_if_set(object, "result", outcome_name(outcome_of(resource)));
    for (int i = 0; i < MESSAGE_COUNT; i++)
        if (resource->messages[i].count)
            json_put(object, severity_names[i].key, json_from_list(&resource->messages[i]));
    if (resource->undone)
        json_put(object, "undone", json_true());
    if (json_object_update(object, resource->facts) < 0)
        out_of_memory();
    return object;
}

void ctx_finish(struct script_ctx *ctx, const struct error *err, struct event *finish)
{
    json_t *resources = json_must(json_array());
    struct strlist causes = { 0 };

    *finish = (struct event){ .kind = EVENT_FINISH };
    if (err)
        strlist_add(&causes, err->text);
    FOR_EACH (each, &ctx->resources) {
        struct resource *resource = *each;

        judge_drift(ctx, resource);
        print_resource(ctx, resource);
        json_push(resources, resource_to_json(resource));
        if (outcome_of(resource) > finish->outcome)
            finish->outcome = outcome_of(resource);
        FOR_EACH (cause, &resource->messages[MESSAGE_FAILURE])
            strlist_addf(&causes, "%s: %s", resource->name, *cause);
    }
    if (err)
        printf("%s: failed: %s\n", ctx->words->items[0], err->text);
    if (causes.count) {
        finish->outcome = OUTCOME_FAILED;
        finish->code = 1;
        finish->failure = err && err->failure ? err->failure : ctx->failure;
        finish->cause = strlist_join(&causes, "; ");
    }
    finish->details = json_must(json_pack("{sOso}", "steps", ctx->steps, "subjects", resources));
    strlist_free(&causes);
}
