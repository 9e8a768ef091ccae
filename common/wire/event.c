#include "common/wire/event.h"

#include "common/text.h"
#include <string.h>

enum { LONGEST_STATUS = 200, MOST_STATUSES = 100 };

static const char *const kind_names[] = {
    [EVENT_ALIVE] = "alive",         [EVENT_START] = "start",
    [EVENT_FINISH] = "finish",       [EVENT_END] = "end",
    [EVENT_WATCHDOG] = "guard",      [EVENT_DETACH] = "detach",
    [EVENT_CHALLENGE] = "challenge", [EVENT_NEED] = "need",
    [EVENT_FILE] = "file",           [EVENT_IDENTITY] = "identity",
    [EVENT_DIFF] = "diff",
};

static const char *const outcome_names[] = {
    [OUTCOME_UNCHANGED] = "unchanged", [OUTCOME_CHANGED] = "changed",
    [OUTCOME_FAILED] = "failed",       [OUTCOME_UNREACHABLE] = "unreachable",
    [OUTCOME_SKIPPED] = "skipped",
};

const char *outcome_name(enum outcome outcome)
{
    return outcome_names[outcome];
}

/* Output and data have frame types of their own, so a control frame cannot name them. */
const char *event_kind_name(enum event_kind kind)
{
    return kind == EVENT_OUTPUT ? "output" : kind == EVENT_DATA ? "data" : kind_names[kind];
}

void event_fail(struct event *finish, int code, enum failure failure, const char *cause)
{
    free(finish->cause);
    finish->kind = EVENT_FINISH;
    finish->outcome = OUTCOME_FAILED;
    finish->code = code;
    finish->failure = failure;
    finish->cause = cause ? xstrdup(cause) : NULL;
}

struct event event_end(struct error *err)
{
    return (struct event){ EVENT_END, .cause = err ? err->text : NULL,
                           .failure = err ? err->failure : FAIL_NONE };
}

static bool is_status_word(const char *text)
{
    return text && strlen(text) <= LONGEST_STATUS &&
           !text[strspn(text, TEXT_LETTERS TEXT_DIGITS "_.:+=-")];
}

void event_put_status(struct event *finish, const char *application, const char *status)
{
    const char *name = application ? application : "";

    if (!is_status_word(name) || !is_status_word(status))
        return;
    if (!finish->details)
        finish->details = json_must(json_object());
    if (!json_is_object(json_object_get(finish->details, "statuses")))
        json_put(finish->details, "statuses", json_object());
    json_put(json_object_get(finish->details, "statuses"), name, json_string(status));
}

void event_get_statuses(const struct event *event, struct pairs *statuses)
{
    json_t *all = event->kind == EVENT_FINISH ? json_object_get(event->details, "statuses") : NULL;
    const char *name;
    json_t *value;

    json_object_foreach (all, name, value)
        if (statuses->count < MOST_STATUSES && is_status_word(name) &&
            is_status_word(json_string_value(value)) && (*name || json_string_length(value)))
            pairs_set(statuses, name, json_string_value(value));
}

void event_encode(const struct event *event, struct buffer *stream)
{
    json_t *message;

    if (event->kind == EVENT_OUTPUT || event->kind == EVENT_DATA) {
        frame_add(stream, event->kind == EVENT_DATA ? FRAME_DATA : FRAME_OUTPUT, event->bytes,
                  event->length);
        return;
    }
    message = json_must(json_pack("{ss}", "event", kind_names[event->kind]));
    json_put_if_set(message, "cause", event->cause);
    json_put_if_set(message, "failure", failure_name(event->failure));
    json_put_if_set(message, "master",
                    event->master.version ? address_text(&event->master).text : NULL);
    json_put_if_set(message, "after",
                    event->after.version ? address_text(&event->after).text : NULL);
    if (event->kind == EVENT_FINISH) {
        json_put_if_set(message, "result", outcome_name(event->outcome));
        json_put(message, "code", json_integer(event->code));
        json_put(message, "seconds", json_real(event->seconds));
    }
    if (event->details)
        json_put(message, "details", json_incref(event->details));
    frame_add_control(stream, message);
}

static int position(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (text_equal(name, names[i]))
            return (int)i;
    return -1;
}

static bool decode_finish(json_t *message, struct event *event)
{
    const char *result;
    int outcome;

    if (json_unpack(message, "{ss si sF}", "result", &result, "code", &event->code, "seconds",
                    &event->seconds) < 0)
        return false;
    outcome = position(result, outcome_names, ARRAY_LENGTH(outcome_names));
    if (outcome < 0 || outcome == OUTCOME_UNREACHABLE ||
        (outcome == OUTCOME_FAILED) != (event->code != 0) ||
        (event->details && !json_is_object(event->details)))
        return false;
    event->outcome = (enum outcome)outcome;
    return true;
}

static bool decode_address(const json_t *message, const char *key, struct address *address)
{
    const char *text = json_string_value(json_object_get(message, key));
    struct error malformed;

    return !text || address_parse(text, address, &malformed) == 0;
}

static bool decode_message(json_t *message, struct event *event)
{
    const char *name = json_string_value(json_object_get(message, "event"));
    int kind = position(name, kind_names, ARRAY_LENGTH(kind_names));
    const json_t *cause = json_object_get(message, "cause");

    if (kind < 0 || !decode_address(message, "master", &event->master) ||
        !decode_address(message, "after", &event->after))
        return false;
    event->kind = (enum event_kind)kind;
    event->cause = json_to_text(cause);
    event->failure = failure_from_name(json_string_value(json_object_get(message, "failure")));
    event->details = json_incref(json_object_get(message, "details"));
    return (!cause || event->cause) && (kind != EVENT_FINISH || decode_finish(message, event));
}

int event_decode(const struct frame *frame, struct event *event, struct error *err)
{
    json_t *message;
    int result = 0;

    *event = (struct event){ 0 };
    if (frame->type == FRAME_OUTPUT || frame->type == FRAME_DATA) {
        *event = (struct event){ frame->type == FRAME_DATA ? EVENT_DATA : EVENT_OUTPUT,
                                 frame->payload, frame->length };
        return 0;
    }
    message = frame_control(frame, err);
    if (!message)
        return -1;
    if (!decode_message(message, event))
        result = error_set(err, ERR_PROTOCOL, "an event is malformed");
    json_decref(message);
    return result;
}

void event_free(struct event *event)
{
    json_decref(event->details);
    free(event->cause);
    *event = (struct event){ 0 };
}
