/* Targets: the two visits, on what a node's shell and program print. The linker's --wrap puts this
 * file in the place of SSH. Each input is played in pieces of several sizes, and all that the visit
 * sends and tells must be the same each time. */
#include <string.h>
#include <sys/random.h>

#include "engine/identity/credential.h"
#include "engine/run/node_session.h"
#include "tests/fuzz/management.h"

#define SHELL_MARK "@ry@0000000000000000" /* as getrandom() gives zeros here */

enum { NOISE_TO_SPARE = 60 };

static struct scripted_node {
    const struct node_session_ops *ops;
    void *node_session; /* NULL once it has ended */
    const struct ssh_handlers *handlers;
    bool stopped, succeeded;
    size_t piece; /* 0: of changing sizes */
    struct buffer deeds, output[2];
} * scripted;

__typeof__(getrandom) __wrap_getrandom, __real_getrandom;
__typeof__(ssh_session_start) __wrap_ssh_session_start;
__typeof__(ssh_session_send) __wrap_ssh_session_send;
__typeof__(ssh_session_expect) __wrap_ssh_session_expect;
__typeof__(ssh_session_keep_alive) __wrap_ssh_session_keep_alive;
__typeof__(ssh_session_stop) __wrap_ssh_session_stop;
__typeof__(ssh_session_host_key) __wrap_ssh_session_host_key;
__typeof__(ssh_session_proof) __wrap_ssh_session_proof;

ssize_t __wrap_getrandom(void *bytes, size_t length, unsigned flags)
{
    if (!scripted)
        return __real_getrandom(bytes, length, flags);
    memset(bytes, 0, length);
    return (ssize_t)length;
}

struct ssh_session *__wrap_ssh_session_start(struct ssh_client *client,
                                             const struct ssh_target *target, const char *command,
                                             const struct ssh_handlers *handlers, void *context)
{
    (void)client, (void)target, (void)context;
    buffer_printf(&scripted->deeds, "start %s\n", command);
    scripted->handlers = handlers;
    scripted->stopped = false;
    return NULL;
}

void __wrap_ssh_session_send(struct ssh_session *session, const char *bytes, size_t length)
{
    (void)session, (void)bytes;
    buffer_printf(&scripted->deeds, "send %zu bytes\n", length);
}

void __wrap_ssh_session_expect(struct ssh_session *session, const char *activity, double seconds)
{
    (void)session, (void)seconds;
    buffer_printf(&scripted->deeds, "expect %s\n", activity);
}

void __wrap_ssh_session_keep_alive(struct ssh_session *session)
{
    (void)session;
}

void __wrap_ssh_session_stop(struct ssh_session *session)
{
    (void)session;
    scripted->stopped = true;
}

char *__wrap_ssh_session_host_key(const struct ssh_session *session)
{
    (void)session;
    return xstrdup("ssh-ed25519 AAAA");
}

enum proof __wrap_ssh_session_proof(const struct ssh_session *session)
{
    (void)session;
    return PROOF_NONE;
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    (void)context, (void)report;
    if (event->kind == EVENT_OUTPUT)
        buffer_add(&scripted->output[event->is_error], event->bytes, event->length);
    else
        buffer_printf(&scripted->deeds, "event %d with code %d\n", event->kind, event->code);
}

static void on_ended(void *context, const struct report *report)
{
    (void)context;
    scripted->succeeded = report->outcome < OUTCOME_FAILED;
    REQUIRE(report->ended && scripted->succeeded == !report->cause);
    FOR_EACH (script, &report->scripts)
        REQUIRE(!scripted->succeeded || (script->finished && !script->code));
    buffer_printf(&scripted->deeds, "%s: %s\n", outcome_name(report->outcome),
                  report->cause ? report->cause : "");
    if (report->cause)
        error_set(&why, ERR_INPUT, "%s", report->cause);
    scripted->node_session = NULL;
}

/* A first "!" stands for nearly as much noise as is allowed. */
static void print(bool is_error, const char *bytes, size_t length)
{
    static const char noise[NOISE_LIMIT - NOISE_TO_SPARE];
    void (*take)(void *, const char *, size_t) =
        is_error ? scripted->handlers->error_output : scripted->handlers->output;
    unsigned seed = (unsigned)length;

    if (length && *bytes == '!' && !scripted->stopped)
        take(scripted->node_session, noise, sizeof(noise));
    for (size_t size; length && !scripted->stopped; bytes += size, length -= size) {
        size = scripted->piece ? scripted->piece : 1 + (size_t)rand_r(&seed) % 40;
        size = size < length ? size : length;
        take(scripted->node_session, bytes, size);
    }
}

/* Prints what the node does in that session. False if it has no more. */
typedef bool script_f(const struct buffer *input, size_t session);

static void play(const struct buffer *input, script_f *script, const struct node_task *task)
{
    static char machine[] = "x86_64", code[] = "the program";
    static struct ev_loop *loop;
    struct agent_binary binary = { machine, .bytes = { code, sizeof(code) } };
    const struct agent_binaries binaries = { machine, &binary, 1 };
    const struct node_session_setup setup = { .loop = loop = loop ? loop : ev_loop_new(0),
                                              .binaries = &binaries,
                                              .command = "usual",
                                              .repair_command = "repair",
                                              .event = on_event,
                                              .ended = on_ended };
    const struct ssh_target target = { "n1" };

    binary.compressed = binary.bytes;

    scripted->node_session = scripted->ops->start(&setup, &target, task, NULL);
    for (size_t session = 0; scripted->node_session; session++) {
        if (!script(input, session))
            scripted->ops->interrupt(scripted->node_session);
        scripted->handlers->ended(scripted->node_session,
                                  scripted->stopped ? SSH_STOPPED : SSH_EXITED,
                                  &(struct error){ .text = "ended" });
    }
}

/* Taken means that the node has succeeded. */
static bool play_in_pieces(const struct buffer *input, script_f *script,
                           const struct node_session_ops *ops, const struct shell_command *request,
                           struct proof_hook proof)
{
    struct scripted_node scripted_nodes[] = { { ops, .piece = SIZE_MAX },
                                              { ops, .piece = 1 },
                                              { ops } };
    struct node_task task = { { xstrdup("n1"), .time_limit = 1 },
                              .shell = request,
                              .proof = proof };

    job_add_script(&task.job, "first", PART_SCRIPTS);
    for (scripted = scripted_nodes; scripted < scripted_nodes + ARRAY_LENGTH(scripted_nodes);
         scripted++) {
        play(input, script, &task);
        REQUIRE_SAME(buffer_text(&scripted_nodes->deeds), buffer_text(&scripted->deeds));
        REQUIRE(buffer_equal(&scripted_nodes->output[0], &scripted->output[0]));
        REQUIRE(buffer_equal(&scripted_nodes->output[1], &scripted->output[1]));
        REQUIRE(!request || !strstr(buffer_text(scripted->output), SHELL_MARK));
    }
    scripted = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(scripted_nodes); i++) {
        buffer_free(&scripted_nodes[i].deeds);
        buffer_free(&scripted_nodes[i].output[0]);
        buffer_free(&scripted_nodes[i].output[1]);
    }
    node_task_free(&task);
    return scripted_nodes->succeeded;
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
    return play_in_pieces(input, play_shell, &shell_session_ops, &(struct shell_command){ "true" },
                          (struct proof_hook){ 0 });
}

/* A JSON array has the frames of each session. Other input is the stream of the only one. */
static bool play_agent_session(const struct buffer *input, size_t session)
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

bool fuzz_agent_session(const struct buffer *input)
{
    return play_in_pieces(input, play_agent_session, &agent_session_ops, NULL,
                          (struct proof_hook){ 0 });
}

/* This asks until an answer has no key, and makes a credential for each key, as the boot server
 * does. */
static void question_host(void *context, struct proof_exchange *exchange,
                          const struct identity_answer *answer)
{
    static const unsigned char secret[TPM_DIGEST_SIZE];
    struct buffer name = { 0 }, credential = { 0 };
    const char *texts = answer ? kept(xasprintf("%s%s%s", answer->boot ? answer->boot : "",
                                                answer->image ? answer->image : "",
                                                answer->tpm_error ? answer->tpm_error : ""))
                               : "";
    struct error invalid;

    (void)context;
    for (const char *c = texts; *c; c++)
        REQUIRE(*c >= ' ' && *c <= '~');
    tpm_object_put_name(&name);
    if (!answer || (answer->key.algorithm &&
                    credential_make(&answer->key, &name, secret, &credential, &invalid) == 0))
        exchange->ask(exchange, &(struct identity_request){ IDENTITY_READ_KEY });
    else
        exchange->send_job(exchange,
                           &(struct proof_result){ PROOF_NONE, texts, FAIL_UNPROVEN, "no" });
    REQUIRE(credential.length <= TPM_CREDENTIAL_LIMIT);
    buffer_free(&credential);
    buffer_free(&name);
}

bool fuzz_identity(const struct buffer *input)
{
    return play_in_pieces(input, play_agent_session, &agent_session_ops, NULL,
                          (struct proof_hook){ question_host });
}
