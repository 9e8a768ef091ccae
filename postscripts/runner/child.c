#include "postscripts/runner/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "postscripts/runner/postscript.h"

enum { PARENT, CHILD };
enum { ROLL_BACK_SECONDS = 600 };

struct child {
    const struct listener *listener;
    pid_t pid;
    int output[2];  /* its standard output and error */
    int control[2]; /* its questions and its FINISH; the end of this stream is its end */
    struct buffer frames;
    struct event finish;
    bool overdue, guarded;
};

static _Noreturn void be_child(const struct child *child, const struct postscript *postscript,
                               const struct job *job, const struct strlist *words)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), status;
    struct buffer frames = { 0 };
    struct event finish;
    struct run run;

    if (setsid() < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(child->output[CHILD], STDOUT_FILENO) < 0 ||
        dup2(child->output[CHILD], STDERR_FILENO) < 0)
        _exit(126);
    close(child->output[PARENT]);
    close(child->control[PARENT]);
    run_init(&run, job, words);
    run.guard.runner = child->control[CHILD];
    postscript_execute(postscript, &run, &finish);
    event_encode(&finish, &frames);
    fflush(stdout);
    status = file_write_all(child->control[CHILD], frames.data, frames.length) < 0;
    buffer_free(&frames);
    event_free(&finish);
    run_free(&run);
    exit(status);
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int start(struct child *child, const struct job *job, const struct strlist *words,
                 struct error *err)
{
    const struct postscript *postscript = postscript_find(words->items[0]);

    if (!postscript)
        return error_set(err, ERR_NOT_FOUND, "there is no such built-in postscript");
    if (pipe2(child->output, O_CLOEXEC) < 0 ||
        fcntl(child->output[PARENT], F_SETFL, O_NONBLOCK) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, child->control) < 0)
        return error_errno(err, "cannot make a pipe");
    fflush(stdout);
    child->pid = fork();
    if (child->pid < 0)
        return error_errno(err, "cannot start a process");
    if (child->pid == 0)
        be_child(child, postscript, job, words);
    close_end(&child->output[CHILD]);
    close_end(&child->control[CHILD]);
    return 0;
}

/* A listener that has gone changes nothing here: the script runs to its end. */
static void tell(const struct child *child, const struct event *event)
{
    (void)child->listener->send(child->listener->context, event);
}

/* One read takes all that a pipe can hold. */
static void relay_output(struct child *child)
{
    char bytes[65536];
    ssize_t got = read(child->output[PARENT], bytes, sizeof(bytes));

    if (got > 0)
        tell(child, &(struct event){ EVENT_OUTPUT, bytes, (size_t)got });
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        close_end(&child->output[PARENT]);
}

static void take_event(struct child *child, struct event *event)
{
    const struct listener *listener = child->listener;
    struct error err = { 0 };
    int result;

    if (event->kind == EVENT_FINISH) {
        event_free(&child->finish);
        child->finish = *event;
        *event = (struct event){ 0 };
        return;
    }
    result = event->kind == EVENT_GUARD ? listener->arm(listener->context, event, &err)
                                        : listener->confirm(listener->context, &err);
    child->guarded = (event->kind == EVENT_GUARD) == (result >= 0);
    guard_reply(child->control[PARENT], result, &err);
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
        close_end(&child->control[PARENT]);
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

        /* Only the script can take back a change that may have cut the node off. */
        if (clock_now() >= deadline + (child->guarded ? ROLL_BACK_SECONDS : 0)) {
            child->overdue = kill(-child->pid, SIGKILL) == 0;
            break;
        }
        if (poll(ready, ARRAY_LENGTH(ready), 1000) <= 0)
            tell(child, &(struct event){ EVENT_ALIVE });
        if (ready[0].revents)
            relay_output(child);
        if (ready[1].revents)
            read_control(child);
    }
    if (child->output[PARENT] >= 0)
        relay_output(child);
}

/* Returns 0, or the exit code that stands for the failure in *err. */
static int collect(const struct child *child, const struct job *job, struct error *err)
{
    int status;

    /* No wait here: a process that is stuck in the kernel outlives SIGKILL. */
    if (child->overdue) {
        error_set(err, ERR_TIMEOUT, "it was killed at its time limit of %u s", job->time_limit);
        return 124;
    }
    if (waitpid(child->pid, &status, 0) < 0) {
        error_errno(err, "cannot learn how it ended");
        return 1;
    }
    if (WIFSIGNALED(status)) {
        error_set(err, ERR_SYSTEM, "it was killed by signal %d (%s)", WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
        return 128 + WTERMSIG(status);
    }
    if (status == 0 && child->finish.kind == EVENT_FINISH)
        return 0;
    error_set(err, ERR_SYSTEM, "it ended with status %d and no result", WEXITSTATUS(status));
    return status ? WEXITSTATUS(status) : 1;
}

void child_run(const struct job *job, const struct strlist *words, const struct listener *listener,
               struct event *finish)
{
    struct child child = { listener, .output = { -1, -1 }, .control = { -1, -1 } };
    double began = clock_now();
    struct error err;
    int code = 127;

    if (start(&child, job, words, &err) == 0) {
        follow(&child, began + job->time_limit + JOB_GRACE);
        code = collect(&child, job, &err);
    }
    *finish = child.finish;
    if (code) {
        char *line = xasprintf("%s: failed: %s\n", words->items[0], err.text);

        tell(&child, &(struct event){ EVENT_OUTPUT, line, strlen(line) });
        free(line);
        event_free(finish);
        *finish = (struct event){ EVENT_FINISH, .outcome = OUTCOME_FAILED, .code = code,
                                  .cause = xstrdup(err.text) };
    }
    finish->seconds = clock_now() - began;
    for (int end = PARENT; end <= CHILD; end++) {
        close_end(&child.output[end]);
        close_end(&child.control[end]);
    }
    buffer_free(&child.frames);
}
