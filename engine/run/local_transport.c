/* local_transport.c - runs a program on the management node for each node.
 *
 * The program counts as the one script of the node's job: its output and its exit status become
 * that script's events. The session ends when the program does, even if a process that it left
 * behind still holds its output open. SIGCHLD reports the end, since Red Hat 8 has no pidfd. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "engine/run/transport.h"

enum {
    CHUNK = 65536,
    MOST_LAST_READS = 16, /* A pipe holds at most 1 MiB, unless root has raised that limit. */
    SECONDS_TO_END = 2,   /* A program gets this long after each signal. */
};

/* Collected output is measured this often, because it goes to a file and wakes nobody. */
static const double output_check_seconds = 0.02;

struct local_state {
    struct ev_loop *loop;
    const struct transport_handlers *handlers;
    const char *spool_dir;
    ev_signal child_ended;
    struct local_session *sessions;
};

struct local_session {
    struct local_state *state;
    const struct node_task *task;
    void *context;
    struct report report;

    struct subprocess child;
    bool is_running;
    double began;
    ev_io pipes[2]; /* These carry standard output and standard error, unless they are collected. */
    ev_timer timer;
    int last_signal;      /* This is the last signal that was sent to the program, or 0. */
    struct error failure; /* If its kind is set, it overrides the program's exit status. */
    struct local_session *prev, *next;
};

static void emit(struct local_session *session, struct event event)
{
    struct error out_of_order;

    if (report_take(&session->report, &event, &out_of_order) == 0)
        session->state->handlers->event(session->context, &session->report, &event);
}

/* Emits the START event. It is deferred because the program starts within start(), where no
 * handler may be called. */
static void emit_start_once(struct local_session *session)
{
    if (!session->report.started)
        emit(session, (struct event){ .kind = EVENT_START });
}

static void emit_output(struct local_session *session, const char *bytes, size_t length,
                        bool is_error)
{
    emit_start_once(session);
    if (length)
        emit(session,
             (struct event){
                 .kind = EVENT_OUTPUT, .bytes = bytes, .length = length, .is_error = is_error });
}

static void close_pipe(struct local_session *session, ev_io *pipe)
{
    if (!ev_is_active(pipe))
        return;
    ev_io_stop(session->state->loop, pipe);
    close(pipe->fd);
}

/* Returns true if the pipe may hold more. */
static bool read_pipe(struct local_session *session, ev_io *pipe)
{
    char bytes[CHUNK];
    ssize_t got = ev_is_active(pipe) ? read(pipe->fd, bytes, sizeof(bytes)) : 0;

    if (got > 0)
        emit_output(session, bytes, (size_t)got, pipe != session->pipes);
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        close_pipe(session, pipe);
    return got > 0;
}

static void on_pipe(struct ev_loop *loop, ev_io *pipe, int events)
{
    (void)loop, (void)events;
    read_pipe(pipe->data, pipe);
}

static void emit_status(struct local_session *session, int status)
{
    struct event finish = { .kind = EVENT_FINISH,
                            .outcome = status ? OUTCOME_FAILED : OUTCOME_CHANGED,
                            .code = status,
                            .seconds = clock_now() - session->began };

    if (session->child.signal) {
        finish.cause = xasprintf("killed by signal %d", session->child.signal);
        finish.failure = FAIL_KILLED;
    }
    emit(session, finish);
    emit(session, (struct event){ .kind = EVENT_END });
    free(finish.cause);
}

/* Passes on the last output of a program that has ended, and then its exit status. */
static void reap(struct local_session *session)
{
    struct buffer collected = { 0 };
    struct error err;
    int status = subprocess_wait(&session->child, &collected, NULL, &err);

    for (size_t i = 0; i < ARRAY_LENGTH(session->pipes); i++)
        for (int reads = 0; reads < MOST_LAST_READS; reads++)
            if (!read_pipe(session, &session->pipes[i]))
                break;
    emit_output(session, collected.data, collected.length, false);
    buffer_free(&collected);
    if (status < 0 && !session->failure.kind)
        session->failure = err;
    if (!session->failure.kind)
        emit_status(session, status);
}

static void end(struct local_session *session)
{
    struct local_state *state = session->state;

    if (session->failure.kind)
        report_abandon(&session->report, OUTCOME_FAILED, session->failure.failure,
                       session->failure.text);
    for (size_t i = 0; i < ARRAY_LENGTH(session->pipes); i++)
        close_pipe(session, &session->pipes[i]);
    ev_timer_stop(state->loop, &session->timer);
    DL_DELETE(state->sessions, session);
    state->handlers->ended(session->context, &session->report);
    report_free(&session->report);
    free(session);
}

/* Several programs can end for one signal, so all are checked. */
static void on_child_ended(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct local_state *state = signal->data;
    struct local_session *session, *next;

    (void)loop, (void)events;
    DL_FOREACH_SAFE (state->sessions, session, next) {
        if (session->is_running && subprocess_has_ended(&session->child)) {
            reap(session);
            end(session);
        }
    }
}

static void wake_in(struct local_session *session, double seconds)
{
    struct ev_loop *loop = session->state->loop;

    ev_now_update(loop);
    ev_timer_stop(loop, &session->timer);
    ev_timer_set(&session->timer, seconds, 0);
    ev_timer_start(loop, &session->timer);
}

static void send_signal(struct local_session *session, int signal_number)
{
    subprocess_signal(&session->child, signal_number);
    session->last_signal = signal_number;
    wake_in(session, SECONDS_TO_END);
}

/* The timer fires just after the start, at the time limit, and a while after each signal. */
static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct local_session *session = timer->data;
    const struct job *job = &session->task->job;
    double left = session->began + job->time_limit - clock_now();
    const bool collects = session->task->local.collects_output;
    const enum failure failure = session->failure.failure;
    struct error stuck;

    (void)loop, (void)events;
    if (!session->is_running) {
        end(session);
    } else if (subprocess_has_ended(&session->child)) {
        reap(session);
        end(session);
    } else if (session->last_signal == SIGKILL) {
        if (subprocess_stop(&session->child, &stuck) < 0)
            error_named(&session->failure, stuck.kind, failure, "%s", stuck.text);
        end(session);
    } else if (session->last_signal ||
               subprocess_check_output_size(&session->child, &session->failure) < 0) {
        send_signal(session, SIGKILL);
    } else if (left > 0) {
        wake_in(session, collects && left > output_check_seconds ? output_check_seconds : left);
        emit_start_once(session);
    } else {
        error_named(&session->failure, ERR_TIMEOUT, FAIL_TIME_LIMIT,
                    "%s did not end within %u s, and was killed",
                    session->task->local.argv.items[0], job->time_limit);
        send_signal(session, SIGKILL);
    }
}

/* A file in memory cannot block the writer, as a pipe could, and the program can open it again as
 * /dev/stdin. The caller closes stream->fd, after a failure too. */
static int open_input(const struct buffer *input, struct subprocess_stream *stream,
                      struct error *err)
{
    if (!input->length)
        return 0;
    *stream = (struct subprocess_stream){ SUBPROCESS_FD, memfd_create("input", MFD_CLOEXEC) };
    if (stream->fd < 0 || file_write_all(stream->fd, input->data, input->length) < 0 ||
        lseek(stream->fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot prepare a program's input");
    return 0;
}

/* The caller closes stream->fd, after a failure too. */
static int open_pipe(struct local_session *session, ev_io *pipe, struct subprocess_stream *stream,
                     struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    *stream = (struct subprocess_stream){ SUBPROCESS_FD, ends[1] };
    ev_io_init(pipe, on_pipe, ends[0], EV_READ);
    pipe->data = session;
    ev_io_start(session->state->loop, pipe);
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? error_errno(err, "cannot make a pipe") : 0;
}

static int start_program(struct local_session *session, struct error *err)
{
    const struct local_program *program = &session->task->local;
    const char **argv = subprocess_argv(&program->argv);
    struct subprocess_options options = {
        .argv = argv,
        .name = argv[0],
        .variables = &program->variables,
        .input.fd = -1,
        .output.fd = -1,
        .errors.fd = -1,
        .deadline = INFINITY, /* The session's timer enforces the time limit. */
    };
    int result = -1;

    if (open_input(&program->input, &options.input, err) == 0 &&
        (program->collects_output ||
         (open_pipe(session, &session->pipes[0], &options.output, err) == 0 &&
          open_pipe(session, &session->pipes[1], &options.errors, err) == 0)))
        result = subprocess_start(&session->child, &options, err);
    file_close(&options.input.fd);
    file_close(&options.output.fd);
    file_close(&options.errors.fd);
    free(argv);
    return result;
}

static void *start(void *transport, const struct node_task *task, void *context)
{
    struct local_state *state = transport;
    struct local_session *session = xmalloc(sizeof(*session));
    struct error err;

    *session = (struct local_session){
        .state = state, .task = task, .context = context, .began = clock_now()
    };
    report_init(&session->report, &task->job, state->spool_dir);
    ev_init(&session->timer, on_timer);
    session->timer.data = session;
    DL_APPEND(state->sessions, session);
    session->is_running = start_program(session, &err) == 0;
    if (!session->is_running)
        session->failure = err;
    wake_in(session, 0);
    return session;
}

static void interrupt(void *local_session)
{
    struct local_session *session = local_session;

    session->report.interrupted = true;
    if (!session->is_running || session->last_signal)
        return;
    error_named(&session->failure, ERR_REFUSED, FAIL_INTERRUPTED,
                "stopped while running %s, which was sent SIGTERM",
                session->task->local.argv.items[0]);
    send_signal(session, SIGTERM);
}

static void *open_transport(struct ev_loop *loop, const struct settings *settings,
                            const struct transport_handlers *handlers, struct error *err)
{
    struct local_state *state = xmalloc(sizeof(*state));

    (void)err;
    *state = (struct local_state){ .loop = loop,
                                   .handlers = handlers,
                                   .spool_dir = settings->state_dir };
    ev_signal_init(&state->child_ended, on_child_ended, SIGCHLD);
    state->child_ended.data = state;
    ev_signal_start(loop, &state->child_ended);
    return state;
}

static void close_transport(void *transport)
{
    struct local_state *state = transport;

    ev_signal_stop(state->loop, &state->child_ended);
    free(state);
}

const struct transport local_transport = {
    .name = "a local program",
    .open = open_transport,
    .close = close_transport,
    .start = start,
    .interrupt = interrupt,
};
