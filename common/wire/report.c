#include "common/wire/report.h"

void report_init(struct report *report, const struct job *job, bool keeps_output)
{
    *report = (struct report){
        .node = xstrdup(job->node),
        .mode = job->mode,
        .outcome = OUTCOME_FAILED,
        .keeps_output = keeps_output,
    };
    FOR_EACH (words, &job->scripts)
        *APPEND(&report->scripts) = (struct script_report){
            .name = xstrdup(words->items[0]),
            .outcome = OUTCOME_SKIPPED,
        };
}

const struct script_report *report_current(const struct report *report)
{
    return report->started ? &report->scripts.items[report->started - 1] : NULL;
}

/* Of a script's share of the limit, half is for the head and half for the tail. */
static size_t half_share(const struct report *report)
{
    return REPORT_OUTPUT_LIMIT / 2 / report->scripts.count;
}

static void keep_output(struct script_report *script, const struct event *event, size_t half)
{
    size_t room = half - script->head.length;
    size_t first = event->length < room ? event->length : room;

    script->printed += event->length;
    buffer_add(&script->head, event->bytes, first);
    buffer_add(&script->tail, event->bytes + first, event->length - first);
    if (script->tail.length > 2 * half) /* seldom, so that trimming stays linear */
        buffer_drop_front(&script->tail, script->tail.length - half);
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
    if (!report->cause)
        report->cause = xasprintf("%s: %s", script->name, script->cause);
}

static void end(struct report *report)
{
    report->ended = true;
    report->outcome = OUTCOME_UNCHANGED;
    FOR_EACH (script, &report->scripts)
        if (script->outcome > report->outcome)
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
        scripts[report->started++].outcome = OUTCOME_FAILED;
    } else if (event->kind == EVENT_OUTPUT && running) {
        if (report->keeps_output)
            keep_output(&scripts[report->started - 1], event, half_share(report));
    } else if (event->kind == EVENT_FINISH && running) {
        finish_script(report, &scripts[report->started - 1], event);
    } else if (event->kind == EVENT_END && event->cause) {
        report_abandon(report, OUTCOME_FAILED, event->cause);
    } else if (event->kind == EVENT_END && !running && !more) {
        end(report);
    } else if (event->kind != EVENT_ALIVE && !(event->kind >= EVENT_GUARD && running)) {
        return error_set(err, ERR_PROTOCOL, "an event came out of order");
    }
    return 0;
}

void report_abandon(struct report *report, enum outcome outcome, const char *cause)
{
    char *earlier = report->cause;

    report->ended = true;
    report->outcome = outcome;
    report->cause = earlier ? xasprintf("%s; then %s", earlier, cause) : xstrdup(cause);
    free(earlier);
}

static void put_output(json_t *object, const struct script_report *script, size_t half)
{
    size_t tail = script->tail.length < half ? script->tail.length : half;
    size_t omitted = script->printed - script->head.length - tail;
    struct buffer output = { 0 };

    buffer_add(&output, script->head.data, script->head.length);
    buffer_add(&output, buffer_text(&script->tail) + script->tail.length - tail, tail);
    json_put(object, "output", json_from_bytes(buffer_text(&output), output.length));
    if (omitted)
        json_put(object, "output_omitted", json_integer((json_int_t)omitted));
    buffer_free(&output);
}

static json_t *script_to_json(const struct report *report, const struct script_report *script)
{
    static const char *const details[] = { "steps", "subjects" };
    json_t *object = json_must(json_object());

    json_put_if_set(object, "name", script->name);
    json_put_if_set(object, "result", outcome_name(script->outcome));
    json_put_if_set(object, "cause", script->cause);
    if (script->finished) {
        json_put(object, "code", json_integer(script->code));
        json_put(object, "seconds", json_real(script->seconds));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(details); i++) {
        json_t *list = json_object_get(script->details, details[i]);

        if (json_is_array(list))
            json_put(object, details[i], json_incref(list));
    }
    put_output(object, script, half_share(report));
    return object;
}

void report_to_json(const struct report *report, struct buffer *line)
{
    json_t *object = json_must(json_object()), *scripts = json_must(json_array());

    FOR_EACH (script, &report->scripts)
        json_push(scripts, script_to_json(report, script));
    json_put_if_set(object, "node", report->node);
    json_put_if_set(object, "result", outcome_name(report->outcome));
    json_put_if_set(object, "cause", report->cause);
    json_put(object, "dry_run", json_boolean(report->mode != JOB_APPLY));
    json_put(object, "scripts", scripts);
    json_append_to(line, object);
    buffer_add_char(line, '\n');
    json_decref(object);
}

void report_free(struct report *report)
{
    FOR_EACH (script, &report->scripts) {
        free(script->name);
        free(script->cause);
        json_decref(script->details);
        buffer_free(&script->head);
        buffer_free(&script->tail);
    }
    free(report->scripts.items);
    free(report->node);
    free(report->cause);
    *report = (struct report){ 0 };
}
