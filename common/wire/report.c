#include "common/wire/report.h"

static char *arguments_of(const struct strlist *words)
{
    return words->count > 1
               ? strlist_join(&(struct strlist){ words->items + 1, words->count - 1 }, "\n")
               : NULL;
}

void report_init(struct report *report, const struct job *job, const char *spool_dir)
{
    *report = (struct report){
        .node = xstrdup(job->node),
        .mode = job->mode,
        .stops_on_error = job->stops_on_error,
        .outcome = OUTCOME_FAILED,
        .output.dir = spool_dir,
    };
    FOR_EACH (script, &job->scripts)
        *APPEND(&report->scripts) = (struct script_report){
            .name = xstrdup(script->words.items[0]),
            .arguments = arguments_of(&script->words),
            .has_files = script->kind == SCRIPT_BUILTIN && digest_is_set(&script->content),
            .part = script->part,
            .outcome = OUTCOME_SKIPPED,
        };
}

const struct script_report *report_current(const struct report *report)
{
    return report->started ? &report->scripts.items[report->started - 1] : NULL;
}

static void finish_script(struct report *report, struct script_report *script,
                          const struct event *event)
{
    script->finished = true;
    script->outcome = event->outcome;
    script->code = event->code;
    script->seconds = event->seconds;
    script->details = json_incref(event->details);
    if (event->outcome != OUTCOME_FAILED)
        return;
    script->cause = event->cause ? xstrdup(event->cause) : xasprintf("exit code %d", event->code);
    script->failure = event->failure ? event->failure
                      : event->cause ? FAIL_OTHER
                                     : FAIL_EXIT_STATUS;
    if (report->cause)
        return;
    report->cause = xasprintf("%s: %s", script->name, script->cause);
    report->failure = script->failure;
}

static void end(struct report *report)
{
    report->ended = true;
    report->outcome = OUTCOME_UNCHANGED;
    FOR_EACH (script, &report->scripts)
        if (script->outcome > report->outcome && script->outcome != OUTCOME_SKIPPED)
            report->outcome = script->outcome;
}

int report_take(struct report *report, const struct event *event, struct error *err)
{
    struct script_report *scripts = report->scripts.items;
    bool running = report->started && !scripts[report->started - 1].finished;
    bool more = report->started < report->scripts.count;

    if (report->ended)
        return error_set(err, ERR_PROTOCOL, "an event came after the end");
    if (event->kind == EVENT_START && !running && more) {
        scripts[report->started].from = scripts[report->started].to = report->output.length;
        scripts[report->started++].outcome = OUTCOME_FAILED;
    } else if (event->kind == EVENT_OUTPUT && running) {
        spool_add(&report->output, event->bytes, event->length);
        scripts[report->started - 1].to = report->output.length;
    } else if (event->kind == EVENT_FINISH && running &&
               (event->outcome != OUTCOME_SKIPPED || report->mode == JOB_CHECK)) {
        finish_script(report, &scripts[report->started - 1], event);
    } else if (event->kind == EVENT_END && event->cause) {
        report_abandon(report, OUTCOME_FAILED, event->failure, event->cause);
    } else if (event->kind == EVENT_END && !running &&
               (!more || (report->stops_on_error && report->cause))) {
        end(report);
    } else if (event->kind != EVENT_ALIVE && event->kind != EVENT_NEED &&
               !(event->kind > EVENT_NEED && running)) {
        return error_set(err, ERR_PROTOCOL, "an event came out of order");
    }
    return 0;
}

void report_abandon(struct report *report, enum outcome outcome, enum failure failure,
                    const char *cause)
{
    char *earlier = report->cause;

    report->ended = true;
    report->cut_short = failure ? failure : FAIL_OTHER;
    if (!earlier)
        report->failure = report->cut_short;
    report->outcome = outcome;
    report->cause = earlier ? xasprintf("%s; then %s", earlier, cause) : xstrdup(cause);
    free(earlier);
}

static void put_output(json_t *object, const struct report *report,
                       const struct script_report *script, uint64_t most, struct buffer *output)
{
    size_t before = output->length;
    uint64_t omitted;

    spool_read(&report->output, script->to - script->from > most ? script->to - most : script->from,
               script->to, output);
    json_put(object, "output_size", json_integer((json_int_t)(output->length - before)));
    omitted = script->to - script->from - (output->length - before);
    if (omitted)
        json_put(object, "output_omitted", json_integer((json_int_t)omitted));
}

static json_t *script_to_json(const struct script_report *script)
{
    static const char *const details[] = { "steps", "subjects" };
    json_t *object = json_must(json_object());

    json_put_if_set(object, "name", script->name);
    json_put_if_set(object, "result", outcome_name(script->outcome));
    json_put_if_set(object, "cause", script->cause);
    json_put_if_set(object, "failure", failure_name(script->failure));
    if (script->finished) {
        json_put(object, "code", json_integer(script->code));
        json_put(object, "seconds", json_real(script->seconds));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(details); i++) {
        json_t *list = json_object_get(script->details, details[i]);

        if (json_is_array(list))
            json_put(object, details[i], json_incref(list));
    }
    return object;
}

json_t *report_to_json_apart(const struct report *report, uint64_t most, struct buffer *output)
{
    json_t *object = json_must(json_object()), *scripts = json_must(json_array());

    FOR_EACH (script, &report->scripts) {
        json_t *described = script_to_json(script);

        put_output(described, report, script, most, output);
        json_push(scripts, described);
    }
    json_put_if_set(object, "node", report->node);
    json_put_if_set(object, "result", outcome_name(report->outcome));
    json_put_if_set(object, "cause", report->cause);
    json_put_if_set(object, "failure", failure_name(report->failure));
    json_put_if_set(object, "proof", proof_name(report->proof));
    json_put(object, "dry_run", json_boolean(report->mode != JOB_APPLY));
    json_put(object, "scripts", scripts);
    return object;
}

bool report_join_output(json_t *object, const struct buffer *output)
{
    const json_t *scripts = json_object_get(object, "scripts");
    size_t at = 0;

    for (size_t i = 0; i < json_array_size(scripts); i++) {
        json_t *script = json_array_get(scripts, i);
        size_t size = (size_t)json_integer_value(json_object_get(script, "output_size"));

        if (size > output->length - at || json_object_del(script, "output_size") < 0)
            return false;
        json_put(script, "output", json_from_bytes(buffer_text(output) + at, size));
        at += size;
    }
    return true;
}

json_t *report_to_json(const struct report *report)
{
    struct buffer output = { 0 };
    json_t *object = report_to_json_apart(report, UINT64_MAX, &output);

    (void)report_join_output(object, &output); /* cannot fail: the sizes were just computed */
    buffer_free(&output);
    return object;
}

void report_free(struct report *report)
{
    FOR_EACH (script, &report->scripts) {
        free(script->name);
        free(script->arguments);
        free(script->cause);
        json_decref(script->details);
    }
    spool_free(&report->output);
    free(report->scripts.items);
    free(report->node);
    free(report->cause);
    *report = (struct report){ 0 };
}
