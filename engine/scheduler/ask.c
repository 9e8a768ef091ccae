#include "engine/scheduler/ask.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/strlist.h"

enum { PATIENCE = 120, ANSWER_LIMIT = 1 << 30, ANSWER = 0, COMPLAINT = 1 };

/* Returns an errno value, or 0. */
static int start(const char *const *argv, int answer, int complaint, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int cause;

    if (posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_adddup2(&actions, answer, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, complaint, STDERR_FILENO))
        out_of_memory();
    cause = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Until the answer has ended and no complaint waits: a helper that the command leaves behind may
 * hold its standard error open. */
static int listen_to(const char *name, struct pollfd streams[2], struct buffer *texts[2],
                     struct error *err)
{
    double deadline = clock_now() + PATIENCE;
    char bytes[65536];

    for (;;) {
        bool answering = streams[ANSWER].fd >= 0;
        int ready = poll(streams, 2, answering ? clock_milliseconds_until(deadline) : 0);

        if (!ready && !answering)
            return 0;
        if (ready < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for %s", name);
        if (clock_now() >= deadline)
            return error_set(err, ERR_TIMEOUT, "%s did not answer within %d s", name, PATIENCE);
        for (int i = 0; ready > 0 && i < 2; i++) {
            ssize_t got = streams[i].revents ? read(streams[i].fd, bytes, sizeof(bytes)) : 0;

            if (got < 0)
                return error_errno(err, "cannot read from %s", name);
            if (texts[i]->length > ANSWER_LIMIT)
                return error_set(err, ERR_LIMIT, "%s's answer is over 1 GiB", name);
            buffer_add(texts[i], bytes, (size_t)got);
            if (streams[i].revents && !got)
                streams[i].fd = -1;
        }
    }
}

/* The cause comes last. scontrol prints some on its standard output. */
static int quote_failure(const char *name, const struct buffer *said, struct error *err)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, buffer_text(said), "\n");
    error_set(err, ERR_SYSTEM, "%s failed: %.600s", name,
              lines.count ? lines.items[lines.count - 1] : "it gave no cause");
    strlist_free(&lines);
    for (char *c = err->text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    return -1;
}

static int collect(const char *name, pid_t pid, int out, int errors, struct buffer *answer,
                   struct error *err)
{
    struct buffer complaint = { 0 };
    int result = listen_to(name, (struct pollfd[]){ { out, POLLIN }, { errors, POLLIN } },
                           (struct buffer *[]){ answer, &complaint }, err);
    int status = 0;
    pid_t ended;

    if (result < 0)
        (void)kill(pid, SIGKILL); /* it may have ended by itself */
    while ((ended = waitpid(pid, &status, 0)) < 0 && errno == EINTR)
        continue;
    if (result == 0 && ended < 0)
        result = error_errno(err, "cannot wait for %s", name);
    else if (result == 0 && status)
        result = quote_failure(name, complaint.length ? &complaint : answer, err);
    buffer_free(&complaint);
    return result;
}

int ask_command(const char *const *argv, struct buffer *answer, struct error *err)
{
    int out[2] = { -1, -1 }, errors[2] = { -1, -1 }, cause, result;
    pid_t pid = 0;

    cause = pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0
                ? errno
                : start(argv, out[1], errors[1], &pid);
    if (out[1] >= 0)
        close(out[1]);
    if (errors[1] >= 0)
        close(errors[1]);
    errno = cause;
    if (cause == ENOENT)
        result =
            error_set(err, ERR_NOT_FOUND,
                      "%s is not on PATH; install it on this host, or add its folder", argv[0]);
    else if (cause || pid <= 0)
        result = error_errno(err, "cannot run %s", argv[0]);
    else
        result = collect(argv[0], pid, out[0], errors[0], answer, err);
    if (out[0] >= 0)
        close(out[0]);
    if (errors[0] >= 0)
        close(errors[0]);
    return result;
}
