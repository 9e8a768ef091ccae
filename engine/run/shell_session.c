/* shell_session.c - runs a command in a node's login shell. It needs nothing on the node's disk.
 *
 * The command is sent on standard input, so that pgrep -f does not match the command's own
 * shell. Marks on both output streams separate the command's output from the shell's noise, and
 * carry its exit status even while a daemon holds the streams open. Another line on standard
 * input kills the command's process group. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "common/clock.h"
#include "common/shebang.h"
#include "common/text.h"
#include "engine/run/node_session.h"
#include "engine/run/noexec_test.h"

#define READ_AND_RUN "IFS= read -r railyard && eval \"$railyard\""

enum { LONGEST_STATUS = 8, STOP_SECONDS = 2 };

enum stream_state { BEFORE_START, IN_OUTPUT, AFTER_END };

struct stream {
    struct buffer held; /* These bytes may be the start of a mark. */
    enum stream_state state;
};

struct shell_session {
    const struct node_session_setup *setup;
    const struct ssh_target *target;
    const struct shell_command *request;
    void *context;
    struct ssh_session *session;
    struct report report;
    ev_timer silence;

    char mark[24];
    struct buffer line, stderr_text;
    struct stream streams[2]; /* These are standard output and standard error. */
    size_t noise;
    bool through_sh; /* The login shell is not a Bourne shell, or sudo is used. */
    double began;
    int code;      /* The exit status is -1 until it is known. */
    char *stopped; /* This is why the command was stopped, or NULL. */
};

static const struct ssh_handlers handlers;

/* Appends "text" quoted as one shell word, with no literal newline. */
static void add_word(struct buffer *line, const char *text)
{
    char *word = text_shell_word(text);

    for (const char *c = word; *c; c++) {
        if (*c == '\n')
            buffer_add_text(line, "'\"${railyard_n%.}\"'");
        else
            buffer_add_char(line, *c);
    }
    free(word);
}

/* Appends the commands for a temporary directory that is mounted noexec. A script is then given to
 * its interpreter, and a compiled program moves to the first directory that allows it. */
static void add_noexec_handling(struct buffer *line, const struct buffer *script)
{
    struct strlist interpreter = { 0 };
    struct buffer prefix = { 0 };

    if (shebang_parse(buffer_text(script), script->length, &interpreter)) {
        FOR_EACH (word, &interpreter) {
            char *quoted = text_shell_word(*word);

            buffer_printf(&prefix, "%s ", quoted);
            free(quoted);
        }
        buffer_add_text(line, "railyard_i=");
        if (interpreter.count)
            add_word(line, prefix.data);
        else
            buffer_add_text(line, "\"$(command -v bash || echo /bin/sh) \"");
        buffer_add_text(line, "; ");
    } else {
        buffer_add_text(
            line, "for railyard_d in \"$HOME\" /var/tmp /dev/shm /run /usr/libexec; do "
                  "railyard_noexec \"$railyard_d\" && continue; "
                  "railyard=$(mktemp \"$railyard_d/.railyard-XXXXXX\" 2>/dev/null) || continue; "
                  "rm -f \"$RAILYARD_SCRIPT\"; RAILYARD_SCRIPT=$railyard; break; done; ");
    }
    strlist_free(&interpreter);
    buffer_free(&prefix);
}

/* Appends the commands that read the script from standard input into a temporary file. The file is
 * run while it is still empty, which costs less than reading the mount table. */
static void add_upload(struct buffer *line, const struct buffer *script)
{
    buffer_add_text(line, NOEXEC_FUNCTION
                    "railyard_i=; RAILYARD_SCRIPT=$(mktemp) || exit; export RAILYARD_SCRIPT; "
                    "trap 'rm -f \"$RAILYARD_SCRIPT\"' EXIT; trap 'exit 1' TERM PIPE; "
                    "chmod 700 \"$RAILYARD_SCRIPT\" || exit; "
                    "if ! ( \"$RAILYARD_SCRIPT\" ) </dev/null 2>/dev/null && "
                    "railyard_noexec \"$RAILYARD_SCRIPT\"; then ");
    add_noexec_handling(line, script);
    buffer_printf(line,
                  "chmod 700 \"$RAILYARD_SCRIPT\"; fi; head -c %zu >\"$RAILYARD_SCRIPT\" && "
                  "[ $(wc -c <\"$RAILYARD_SCRIPT\") = %zu ] || exit; ",
                  script->length, script->length);
}

/* Appends the user's command as one shell word. */
static void add_command(struct buffer *line, const struct shell_command *request)
{
    if (request->preamble) {
        add_word(line, request->preamble);
        add_word(line, "\n");
    }
    if (request->script)
        buffer_add_text(line, "\"$railyard_i\"'\"$RAILYARD_SCRIPT\" '");
    add_word(line, request->text);
}

/* Builds the line that the shell evaluates. The mark is printed in two halves, so that it does
 * not appear in a shell trace. */
static void compose(struct shell_session *shell)
{
    const struct shell_command *request = shell->request;
    char *mark = xasprintf("printf '%%s%%s%%s\\n' %.8s %s", shell->mark, shell->mark + 8);
    struct buffer *line = &shell->line;

    buffer_truncate(line, 0);
    buffer_add_text(line, request->preamble || strchr(request->text, '\n')
                              ? "railyard_n=$(printf '\\n.'); "
                              : "");
    buffer_printf(line, "export %sNODE=", request->keeps_locale ? "" : "LC_ALL=C ");
    add_word(line, shell->report.node);
    buffer_printf(line, "; %s; %s >&2; ", mark, mark);
    if (request->script)
        add_upload(line, request->script);
    buffer_add_text(line,
                    "exec 9<&0 </dev/null; "
                    "{ read -r railyard <&9 && kill -TERM 0; } >/dev/null 2>&1 & exec 9<&-; ");
    buffer_add_text(line, shell->through_sh ? "( exec \"${SHELL:-/bin/sh}\" -c " : "( eval ");
    add_command(line, request);
    buffer_printf(line, " ); %s $?; %s >&2\n", mark, mark);
    free(mark);
}

static void start_session(struct shell_session *shell)
{
    const char *command = !shell->through_sh           ? READ_AND_RUN
                          : !shell->request->uses_sudo ? "exec /bin/sh -c '" READ_AND_RUN "'"
                                                       : "exec sudo -n /bin/sh -c '" READ_AND_RUN
                                                         "'";

    compose(shell);
    shell->session =
        ssh_session_start(shell->setup->client, shell->target, command, &handlers, shell);
    ssh_session_send(shell->session, shell->line.data, shell->line.length);
}

static void emit(struct shell_session *shell, struct event event)
{
    struct error after_the_end;

    if (report_take(&shell->report, &event, &after_the_end) == 0)
        shell->setup->event(shell->context, &shell->report, &event);
}

static void begin(struct shell_session *shell)
{
    const struct buffer *script = shell->request->script;

    shell->began = clock_now();
    emit(shell, (struct event){ EVENT_START });
    ssh_session_expect(shell->session, "running the command", SSH_NO_DEADLINE);
    ssh_session_keep_alive(shell->session);
    if (script)
        ssh_session_send(shell->session, buffer_text(script), script->length);
}

static void pass_on(struct shell_session *shell, struct stream *stream, size_t length)
{
    bool is_error = stream != shell->streams;

    if (stream->state == IN_OUTPUT && length) {
        emit(shell, (struct event){ EVENT_OUTPUT, stream->held.data, length, is_error });
    } else if (stream->state == BEFORE_START) {
        shell->noise += length;
        buffer_add(&shell->stderr_text, stream->held.data, is_error ? length : 0);
        if (shell->stderr_text.length > KEPT_STDERR)
            buffer_drop_front(&shell->stderr_text, shell->stderr_text.length - KEPT_STDERR);
    }
    buffer_drop_front(&stream->held, length);
}

/* Returns the offset of the mark, or of a partial mark at the end of the buffer. Returns the
 * buffer's length if there is neither. */
static size_t find_mark(const struct buffer *held, const char *mark)
{
    size_t size = strlen(mark), at = held->length > size ? held->length - size : 0;
    const char *found = memmem(buffer_text(held), held->length, mark, size);

    if (found)
        return (size_t)(found - held->data);
    while (at < held->length && memcmp(held->data + at, mark, held->length - at) != 0)
        at++;
    return at;
}

static void take_mark(struct shell_session *shell, struct stream *stream, const char *status)
{
    unsigned long code;

    if (stream->state == IN_OUTPUT && stream == shell->streams &&
        text_to_number(status, 0, 255, &code))
        shell->code = (int)code;
    stream->state++;
    if (!shell->report.started)
        begin(shell);
}

/* Consumes the mark at the start of "held", and the rest of its line if that is short enough to
 * be an exit status. Returns false when more bytes are needed. */
static bool read_mark(struct shell_session *shell, struct stream *stream)
{
    struct buffer *held = &stream->held;
    size_t size = strlen(shell->mark), longest = size + LONGEST_STATUS + 1;
    const char *end =
        memchr(buffer_text(held), '\n', held->length < longest ? held->length : longest);
    char *status;

    if (!end && held->length < longest)
        return false;
    status = xstrndup(held->data + size, end ? (size_t)(end - held->data) - size : 0);
    buffer_drop_front(held, end ? (size_t)(end + 1 - held->data) : size);
    take_mark(shell, stream, status);
    free(status);
    return true;
}

static void read_stream(struct shell_session *shell, struct stream *stream, const char *bytes,
                        size_t length)
{
    buffer_add(&stream->held, bytes, length);
    while (stream->state != AFTER_END) {
        pass_on(shell, stream, find_mark(&stream->held, shell->mark));
        if (shell->noise > NOISE_LIMIT || !read_mark(shell, stream))
            break;
    }
    if (stream->state == AFTER_END)
        buffer_free(&stream->held);
    if (shell->report.started && !shell->stopped)
        ev_timer_again(shell->setup->loop, &shell->silence);
    if (shell->noise > NOISE_LIMIT && !shell->report.ended)
        report_abandon(&shell->report, OUTCOME_FAILED, FAIL_NOISY_SHELL, NOISE_CAUSE);
    if (shell->report.ended ||
        (shell->streams[0].state == AFTER_END && shell->streams[1].state == AFTER_END))
        ssh_session_stop(shell->session);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    read_stream(context, &((struct shell_session *)context)->streams[0], bytes, length);
}

static void on_error_output(void *context, const char *bytes, size_t length)
{
    read_stream(context, &((struct shell_session *)context)->streams[1], bytes, length);
}

/* Sends the line that kills the command, and takes ownership of "cause". A lost connection sends
 * no such line, so it never kills a command halfway. */
static void stop_command(struct shell_session *shell, char *cause)
{
    ev_timer_stop(shell->setup->loop, &shell->silence);
    if (shell->stopped || !shell->report.started) {
        ssh_session_stop(shell->session);
    } else {
        ssh_session_send(shell->session, "\n", 1);
        ssh_session_expect(shell->session, "ending the command", STOP_SECONDS);
    }
    free(shell->stopped);
    shell->stopped = cause;
}

static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct shell_session *shell = timer->data;

    (void)loop, (void)events;
    stop_command(shell, xasprintf("the command printed nothing for %u s, and was sent SIGTERM",
                                  shell->request->silence_limit));
}

static void conclude(struct shell_session *shell)
{
    emit(shell,
         (struct event){ EVENT_FINISH, .outcome = shell->code ? OUTCOME_FAILED : OUTCOME_CHANGED,
                         .code = shell->code, .seconds = clock_now() - shell->began });
    emit(shell, (struct event){ EVENT_END });
}

static enum failure failure_of(const struct shell_session *shell, const struct error *end)
{
    if (!shell->stopped || !shell->report.started)
        return end->failure;
    return shell->report.interrupted ? FAIL_INTERRUPTED : FAIL_TIME_LIMIT;
}

static void abandon(struct shell_session *shell, enum ssh_ending ending, const struct error *end)
{
    const char *how = end->text;
    char *stderr_text = text_trimmed(buffer_text(&shell->stderr_text), shell->stderr_text.length),
         *cause;
    const char *last_line = strrchr(stderr_text, '\n');

    if (shell->stopped && shell->report.started)
        cause = xstrdup(shell->stopped);
    else if (ending != SSH_EXITED)
        cause = xstrdup(how);
    else if (shell->report.started)
        cause = xasprintf("the shell %s before the command was done", how);
    else
        cause = xasprintf("the command did not start: the shell %s (%s)", how,
                          last_line ? last_line + 1 : stderr_text);
    report_abandon(&shell->report, ending == SSH_UNREACHABLE ? OUTCOME_UNREACHABLE : OUTCOME_FAILED,
                   failure_of(shell, end), cause);
    free(cause);
    free(stderr_text);
}

static void on_end(void *context, enum ssh_ending ending, const struct error *how)
{
    struct shell_session *shell = context;

    for (size_t i = 0; i < ARRAY_LENGTH(shell->streams); i++) {
        struct stream *stream = &shell->streams[i];

        /* The mark's line was cut off. */
        if (text_starts_with(buffer_text(&stream->held), shell->mark))
            buffer_free(&stream->held);
        pass_on(shell, stream, stream->held.length);
    }
    /* csh and fish reject the first words of the command, so nothing of the user's has run and
     * it is safe to try again through /bin/sh. */
    if (ending == SSH_EXITED && !shell->report.started && !shell->through_sh && !shell->stopped) {
        shell->through_sh = true;
        start_session(shell);
        return;
    }
    if (shell->code >= 0 && !shell->stopped)
        conclude(shell);
    if (!shell->report.ended)
        abandon(shell, ending, how);
    ev_timer_stop(shell->setup->loop, &shell->silence);
    shell->setup->ended(shell->context, &shell->report);
    for (size_t i = 0; i < ARRAY_LENGTH(shell->streams); i++)
        buffer_free(&shell->streams[i].held);
    buffer_free(&shell->line);
    buffer_free(&shell->stderr_text);
    report_free(&shell->report);
    free(shell->stopped);
    free(shell);
}

static const struct ssh_handlers handlers = { on_output, on_error_output, on_end };

static void *start(const struct node_session_setup *setup, const struct ssh_target *target,
                   const struct node_task *task, void *context)
{
    struct shell_session *shell = xmalloc(sizeof(*shell));
    uint64_t random;

    *shell = (struct shell_session){ setup,   target,     task->shell,
                                     context, .code = -1, .through_sh = task->shell->uses_sudo };
    /* The mark need not be secret, only unlikely to appear in the output. */
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        random = (uint64_t)(clock_now() * 1e9);
    snprintf(shell->mark, sizeof(shell->mark), "@ry@%016" PRIx64, random);
    report_init(&shell->report, &task->job, setup->spool_dir);
    ev_timer_init(&shell->silence, on_silence, 0, shell->request->silence_limit);
    shell->silence.data = shell;
    start_session(shell);
    return shell;
}

static void interrupt(void *node_session)
{
    struct shell_session *shell = node_session;

    shell->report.interrupted = true;
    stop_command(shell, xstrdup("stopped while running the command, which was sent SIGTERM"));
}

const struct node_session_ops shell_session_ops = { start, interrupt };
