/* Targets: the two visits, on what a node's shell and program print. The linker's --wrap puts this
 * file in the place of SSH. Each input is played in pieces of several sizes, and all that the visit
 * sends and tells must be the same each time. */
#include <string.h>
#include <sys/random.h>

#include "engine/run/visit.h"
#include "tests/fuzz/management.h"

#define SHELL_MARK "@ry@0000000000000000" /* as getrandom() gives zeros here */

enum { NOISE_TO_SPARE = 60 };

static struct stage {
    const struct visitor *visitor;
    void *visit; /* NULL once it has ended */
    const struct ssh_handlers *handlers;
    bool stopped, succeeded;
    size_t piece; /* 0: of changing sizes */
    struct buffer deeds, output[2];
} * stage;

__typeof__(getrandom) __wrap_getrandom, __real_getrandom;
__typeof__(ssh_session_start) __wrap_ssh_session_start;
__typeof__(ssh_session_send) __wrap_ssh_session_send;
__typeof__(ssh_session_expect) __wrap_ssh_session_expect;
__typeof__(ssh_session_keep_alive) __wrap_ssh_session_keep_alive;
__typeof__(ssh_session_stop) __wrap_ssh_session_stop;

ssize_t __wrap_getrandom(void *bytes, size_t length, unsigned flags)
{
    if (!stage)
        return __real_getrandom(bytes, length, flags);
    memset(bytes, 0, length);
    return (ssize_t)length;
}

struct ssh_session *__wrap_ssh_session_start(struct ssh_client *client,
                                             const struct ssh_target *target, const char *command,
                                             const struct ssh_handlers *handlers, void *context)
{
    (void)client, (void)target, (void)context;
    buffer_printf(&stage->deeds, "start %s\n", command);
    stage->handlers = handlers;
    stage->stopped = false;
    return NULL;
}

void __wrap_ssh_session_send(struct ssh_session *session, const char *bytes, size_t length)
{
    (void)session, (void)bytes;
    buffer_printf(&stage->deeds, "send %zu bytes\n", length);
}

void __wrap_ssh_session_expect(struct ssh_session *session, const char *activity, double seconds)
{
    (void)session, (void)seconds;
    buffer_printf(&stage->deeds, "expect %s\n", activity);
}

void __wrap_ssh_session_keep_alive(struct ssh_session *session)
{
    (void)session;
}

void __wrap_ssh_session_stop(struct ssh_session *session)
{
    (void)session;
    stage->stopped = true;
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    (void)context, (void)report;
    if (event->kind == EVENT_OUTPUT)
        buffer_add(&stage->output[event->is_error], event->bytes, event->length);
    else
        buffer_printf(&stage->deeds, "event %d with code %d\n", event->kind, event->code);
}

static void on_ended(void *context, const struct report *report)
{
    (void)context;
    stage->succeeded = report->outcome < OUTCOME_FAILED;
    REQUIRE(report->ended && stage->succeeded == !report->cause);
    FOR_EACH (script, &report->scripts)
        REQUIRE(!stage->succeeded || (script->finished && !script->code));
    buffer_printf(&stage->deeds, "%s: %s\n", outcome_name(report->outcome),
                  report->cause ? report->cause : "");
    if (report->cause)
        error_set(&why, ERR_INPUT, "%s", report->cause);
    stage->visit = NULL;
}

/* A first "!" stands for nearly as much noise as is allowed. */
static void print(bool is_error, const char *bytes, size_t length)
{
    static const char noise[NOISE_LIMIT - NOISE_TO_SPARE];
    void (*take)(void *, const char *, size_t) =
        is_error ? stage->handlers->error_output : stage->handlers->output;
    unsigned seed = (unsigned)length;

    if (length && *bytes == '!' && !stage->stopped)
        take(stage->visit, noise, sizeof(noise));
    for (size_t size; length && !stage->stopped; bytes += size, length -= size) {
        size = stage->piece ? stage->piece : 1 + (size_t)rand_r(&seed) % 40;
        size = size < length ? size : length;
        take(stage->visit, bytes, size);
    }
}

/* Prints what the node does in that session. False if it has no more. */
typedef bool script_f(const struct buffer *input, size_t session);

static void play(const struct buffer *input, script_f *script, const struct node_task *task)
{
    static char machine[] = "x86_64", code[] = "the program";
    static struct ev_loop *loop;
    struct program program = { machine, .bytes = { code, sizeof(code) } };
    const struct programs programs = { machine, &program, 1 };
    const struct visit_setup setup = { .loop = loop = loop ? loop : ev_loop_new(0),
                                       .programs = &programs,
                                       .command = "usual",
                                       .repair_command = "repair",
                                       .event = on_event,
                                       .ended = on_ended };
    const struct ssh_target target = { "n1" };

    stage->visit = stage->visitor->start(&setup, &target, task, NULL);
    for (size_t session = 0; stage->visit; session++) {
        if (!script(input, session))
            stage->visitor->interrupt(stage->visit);
        stage->handlers->ended(stage->visit, stage->stopped ? SSH_STOPPED : SSH_EXITED,
                               &(struct error){ .text = "ended" });
    }
}

/* Taken means that the node has succeeded. */
static bool play_in_pieces(const struct buffer *input, script_f *script,
                           const struct visitor *visitor, const struct shell_order *order)
{
    struct stage stages[] = { { visitor, .piece = SIZE_MAX },
                              { visitor, .piece = 1 },
                              { visitor } };
    struct node_task task = { { xstrdup("n1"), .time_limit = 1 }, .shell = order };

    job_add_script(&task.job, "first", PART_SCRIPTS);
    for (stage = stages; stage < stages + ARRAY_LENGTH(stages); stage++) {
        play(input, script, &task);
        REQUIRE_SAME(buffer_text(&stages->deeds), buffer_text(&stage->deeds));
        REQUIRE(buffer_equal(&stages->output[0], &stage->output[0]));
        REQUIRE(buffer_equal(&stages->output[1], &stage->output[1]));
        REQUIRE(!order || !strstr(buffer_text(stage->output), SHELL_MARK));
    }
    stage = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(stages); i++) {
        buffer_free(&stages[i].deeds);
        buffer_free(&stages[i].output[0]);
        buffer_free(&stages[i].output[1]);
    }
    node_task_free(&task);
    return stages->succeeded;
}

/* The parts are the output, the errors, the output again, and so on. A second session gets the
 * same. */
static bool play_shell(const struct buffer *input, size_t session)
{
    const char *next = buffer_text(input), *end = next + input->length;

    REQUIRE(session < 2);
    for (bool is_error = false;; is_error = !is_error) {
        const char *divider = memmem(next, (size_t)(end - next), DIVIDER, strlen(DIVIDER));

        print(is_error, next, (size_t)((divider ? divider + 1 : end) - next));
        if (!divider)
            return true;
        next = divider + strlen(DIVIDER);
    }
}

bool fuzz_shell(const struct buffer *input)
{
    return play_in_pieces(input, play_shell, &shell_visitor, &(struct shell_order){ "true" });
}

/* A JSON array has the frames of each session. Other input is the stream of the only one. */
static bool play_exchange(const struct buffer *input, size_t session)
{
    const json_t *sessions = json_of(input);
    struct buffer stream = { 0 };

    if (session >= (json_is_array(sessions) ? json_array_size(sessions) : 1))
        return false;
    if (json_is_array(sessions))
        add_frames(json_array_get(sessions, session), &stream);
    else
        buffer_add(&stream, buffer_text(input), input->length);
    print(true, buffer_text(&stream), stream.length);
    print(false, buffer_text(&stream), stream.length);
    buffer_free(&stream);
    return true;
}

bool fuzz_exchange(const struct buffer *input)
{
    return play_in_pieces(input, play_exchange, &exchange_visitor, NULL);
}
