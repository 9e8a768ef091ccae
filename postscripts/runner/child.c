#include "postscripts/runner/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/subprocess.h"
#include "postscripts/runner/missed_report.h"
#include "postscripts/system/frames.h"
#include "postscripts/system/sysfs.h"

enum { PARENT, CHILD };
enum { ROLL_BACK_SECONDS = 600, FINAL_OUTPUT_MS = 200 };

struct child {
    const struct child_task *task;
    pid_t pid;
    int output[2]; /* This pipe carries the child's standard output and error. */
    /* This carries the child's requests and its FINISH event. End of file means that it has
     * exited. */
    int control[2];
    struct buffer frames;
    struct event finish;
    struct missed_report missed;
    double limit; /* This is the time at which the child reaches its time limit. */
    bool overdue, under_watchdog;
};

static _Noreturn void be_child(const struct child *child)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), status;
    struct event finish;
    struct error unheard;
    struct script_ctx ctx;

    if (setsid() < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(child->output[CHILD], STDOUT_FILENO) < 0 ||
        dup2(child->output[CHILD], STDERR_FILENO) < 0)
        _exit(SUBPROCESS_CANNOT_START);
    close(child->output[PARENT]);
    close(child->control[PARENT]);
    file_label_forget(); /* An earlier script may have changed the policy. */
    ctx_init(&ctx, child->task->job, child->task->script);
    ctx.watchdog.runner = child->control[CHILD];
    child->task->work(&ctx, &finish);
    fflush(stdout);
    status = ctx_send_event(&ctx, &finish, &unheard) < 0;
    event_free(&finish);
    ctx_free(&ctx);
    exit(status);
}

static int start(struct child *child, struct error *err)
{
    if (pipe2(child->output, O_CLOEXEC) < 0 ||
        fcntl(child->output[PARENT], F_SETFL, O_NONBLOCK) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, child->control) < 0)
        return error_errno(err, "cannot make a pipe");
    fflush(stdout);
    child->pid = fork();
    if (child->pid < 0)
        return error_errno(err, "cannot start a process");
    if (child->pid == 0)
        be_child(child);
    file_close(&child->output[CHILD]);
    file_close(&child->control[CHILD]);
    return 0;
}

/* Passes an event to the log, the hooks and the sink. A failure to send is ignored here, so that
 * the script runs to its end. */
static void forward_event(const struct child *child, const struct event *event)
{
    const struct child_task *task = child->task;

    if (event->kind == EVENT_OUTPUT && !task->log)
        return;
    if (event->kind == EVENT_OUTPUT) {
        log_event(task->log, NULL, event);
        task->hooks->on_output(task->hook_state, event);
    }
    (void)task->sink->send(task->sink->context, event);
}

static size_t relay_output(struct child *child)
{
    char bytes[65536];
    ssize_t got = read(child->output[PARENT], bytes, sizeof(bytes));

    if (got > 0 && child->task->script->kind == SCRIPT_CHECKED)
        missed_report_scan(&child->missed, bytes, (size_t)got);
    if (got > 0)
        forward_event(child, &(struct event){ EVENT_OUTPUT, bytes, (size_t)got });
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        file_close(&child->output[PARENT]);
    return got > 0 ? (size_t)got : 0;
}

/* Relays all the output that is now in the pipe, however slow the sink is. With 64 KiB pages, that
 * can be 1 MiB. */
static void relay_waiting_output(struct child *child)
{
    int waiting = 0;

    if (child->output[PARENT] < 0 || ioctl(child->output[PARENT], FIONREAD, &waiting) < 0)
        return;
    for (size_t got = 1; waiting > 0 && got; waiting -= (int)got)
        got = relay_output(child);
}

/* Relays the content that a NEED event asks for. Every digest gets a final frame, an error if
 * necessary, so that the child never waits for data that cannot come. */
static void relay_content(const struct child *child, const struct event *need)
{
    const struct event_sink *sink = child->task->sink;
    struct error err = { ERR_SYSTEM,
                         "no more files can be fetched from the management node in this run" };
    bool flows = sink->receive && sink->send(sink->context, need) == 0;

    for (size_t left = json_array_size(need->details); left;) {
        struct buffer bytes = { 0 };
        struct frame frame;

        if (flows && clock_now() > child->limit)
            error_set(&err, ERR_TIMEOUT, "the transfer did not end within the time limit of %u s",
                      child->task->job->time_limit);
        flows =
            flows && clock_now() <= child->limit && sink->receive(sink->context, &frame, &err) == 0;
        if (!flows)
            frame = (struct frame){ FRAME_FAULT, err.text, strlen(err.text) };
        left -= frame.type != FRAME_DATA || !frame.length;
        frame_add(&bytes, frame.type, frame.payload, frame.length);
        flows = file_write_all(child->control[PARENT], bytes.data, bytes.length) == 0 && flows;
        buffer_free(&bytes);
    }
}

static void relay_watchdog(struct child *child, const struct event *event)
{
    const struct event_sink *sink = child->task->sink;
    struct error err = { 0 };
    int result = event->kind == EVENT_WATCHDOG ? sink->arm(sink->context, event, &err)
                                               : sink->confirm(sink->context, &err);

    child->under_watchdog = (event->kind == EVENT_WATCHDOG) == (result >= 0);
    watchdog_reply(child->control[PARENT], result, &err);
}

static void take_event(struct child *child, struct event *event)
{
    if (event->kind == EVENT_FINISH) {
        event_free(&child->finish);
        child->finish = *event;
        *event = (struct event){ 0 };
    } else if (event->kind == EVENT_NEED) {
        relay_content(child, event);
    } else if (event->kind >= EVENT_WATCHDOG) {
        relay_watchdog(child, event);
    } else {
        forward_event(child, event);
    }
}

static void read_control(struct child *child)
{
    char bytes[65536];
    ssize_t got = read(child->control[PARENT], bytes, sizeof(bytes));
    struct frame frame;
    struct error err;
    size_t offset = 0;

    if (got > 0)
        buffer_add(&child->frames, bytes, (size_t)got);
    else if (got == 0 || errno != EINTR)
        file_close(&child->control[PARENT]);
    while (frame_next(&child->frames, &offset, FRAME_LIMIT_FROM_NODE, &frame, &err) == 1) {
        struct event event;

        if (event_decode(&frame, &event, &err) == 0)
            take_event(child, &event);
        event_free(&event);
    }
    buffer_drop_front(&child->frames, offset);
}

static void follow(struct child *child, double deadline)
{
    while (child->control[PARENT] >= 0) {
        struct pollfd ready[] = { { child->output[PARENT], POLLIN },
                                  { child->control[PARENT], POLLIN } };

        /* Allow extra time under the watchdog, because only the script can roll back a change that
         * may have cut the node off. */
        if (clock_now() >= deadline + (child->under_watchdog ? ROLL_BACK_SECONDS : 0)) {
            child->overdue = kill(-child->pid, SIGKILL) == 0;
            break;
        }
        if (poll(ready, ARRAY_LENGTH(ready), 1000) <= 0)
            forward_event(child, &(struct event){ EVENT_ALIVE });
        if (ready[0].revents)
            relay_output(child);
        if (ready[1].revents)
            read_control(child);
    }
}

static _Noreturn void be_drain(int pipe_end)
{
    struct strlist inherited = { 0 };
    char bytes[65536];

    if (setsid() < 0 || chdir("/") < 0 || dup2(pipe_end, STDIN_FILENO) < 0 ||
        fcntl(STDIN_FILENO, F_SETFL, 0) < 0)
        _exit(1);
    sysfs_list(&inherited, "/proc/self/fd");
    if (!inherited.count)
        _exit(1); /* This process must not keep the lock or the session open. */
    FOR_EACH (name, &inherited)
        if (strtol(*name, NULL, 10) != STDIN_FILENO)
            close((int)strtol(*name, NULL, 10));
    while (read(STDIN_FILENO, bytes, sizeof(bytes)) > 0)
        continue;
    _exit(0);
}

/* Relays the last of the output. A daemon that the script started may still hold the pipe; it must
 * neither delay the run nor get SIGPIPE, so a process stays behind to drain the pipe. */
static void end_output(struct child *child)
{
    double deadline;

    relay_waiting_output(child);
    deadline = clock_now() + FINAL_OUTPUT_MS / 1000.0;
    while (child->output[PARENT] >= 0 && frames_await(child->output[PARENT], deadline)) {
        relay_output(child);
        if (clock_now() > deadline)
            break;
    }
    if (child->output[PARENT] >= 0 && fork() == 0)
        be_drain(child->output[PARENT]);
}

/* Returns 0, or the exit code that stands for the failure in *err. */
static int collect(const struct child *child, const struct job *job, struct error *err)
{
    int status;

    /* Do not wait for a killed child, because a process that is stuck in the kernel survives
     * SIGKILL. */
    if (child->overdue) {
        error_named(err, ERR_TIMEOUT, FAIL_TIME_LIMIT, "it was killed at its time limit of %u s",
                    job->time_limit);
        return SUBPROCESS_TIMED_OUT;
    }
    if (waitpid(child->pid, &status, 0) < 0) {
        error_errno(err, "cannot get the script's exit status");
        return 1;
    }
    if (WIFSIGNALED(status)) {
        error_named(err, ERR_SYSTEM, FAIL_KILLED, "it was killed by signal %d (%s)",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
        return SUBPROCESS_SIGNALLED + WTERMSIG(status);
    }
    if (status == 0 && child->finish.kind == EVENT_FINISH)
        return 0;
    error_set(err, ERR_SYSTEM, "it ended with status %d and no result", WEXITSTATUS(status));
    return status ? WEXITSTATUS(status) : 1;
}

void child_run(const struct child_task *task, struct event *finish)
{
    struct child child = { task, .output = { -1, -1 }, .control = { -1, -1 } };
    double began = clock_now();
    struct error err;
    int code = 127;

    if (start(&child, &err) == 0) {
        child.limit = began + task->job->time_limit;
        follow(&child, child.limit + JOB_GRACE);
        code = collect(&child, task->job, &err);
        end_output(&child);
    }
    if (!code && !child.finish.code && missed_report_found(&child.missed, &err))
        code = 127;
    *finish = child.finish;
    if (code && task->log) {
        char *line = xasprintf("%s: failed: %s\n", task->script->words.items[0], err.text);

        forward_event(&child, &(struct event){ EVENT_OUTPUT, line, strlen(line) });
        free(line);
    }
    if (code)
        event_fail(finish, code, err.failure, err.text);
    finish->seconds = clock_now() - began;
    for (int end = PARENT; end <= CHILD; end++) {
        file_close(&child.output[end]);
        file_close(&child.control[end]);
    }
    buffer_free(&child.frames);
}

int child_run_internal(const struct job *job,
                       void (*work)(struct script_ctx *ctx, struct event *finish),
                       const struct event_sink *sink, struct error *err)
{
    struct job_script nameless = { 0 };
    struct event finish;
    int result;

    child_run(&(struct child_task){ job, &nameless, work, sink }, &finish);
    result = finish.outcome == OUTCOME_FAILED
                 ? error_named(err, ERR_SYSTEM, finish.failure, "%s", finish.cause)
                 : 0;
    event_free(&finish);
    return result;
}
