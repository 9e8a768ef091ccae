#include "engine/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

enum { SECONDS_TO_DIE = 5 };

static char *find_program(const char *name)
{
    struct strlist dirs = { 0 };
    char *path = NULL;

    if (strchr(name, '/'))
        return xstrdup(name);
    strlist_split(&dirs, getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin", ":");
    strlist_split(&dirs, "/usr/local/sbin:/usr/sbin:/sbin", ":");
    for (size_t i = 0; !path && i < dirs.count; i++) {
        path = xasprintf("%s/%s", dirs.items[i], name);
        if (access(path, X_OK) < 0) {
            free(path);
            path = NULL;
        }
    }
    strlist_free(&dirs);
    return path;
}

static bool connect_stream(int stream, int fd)
{
    fd = fd < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : fd;
    return fd >= 0 && dup2(fd, stream) >= 0;
}

static _Noreturn void become(const char *path, const char *const *argv,
                             struct spawn_streams streams, const struct strlist *variables)
{
    bool ready = signal(SIGPIPE, SIG_DFL) != SIG_ERR &&
                 connect_stream(STDIN_FILENO, streams.input) &&
                 connect_stream(STDOUT_FILENO, streams.output) &&
                 connect_stream(STDERR_FILENO, streams.errors);

    for (size_t i = 0; ready && variables && i < variables->count; i++)
        ready = putenv(variables->items[i]) == 0;
    if (ready)
        execvp(path, (char *const *)argv); /* which also runs a script without a "#!" line */
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", path, strerror(errno));
    _exit(127);
}

pid_t spawn_with(const char *const *argv, struct spawn_streams streams,
                 const struct strlist *variables, struct error *err)
{
    char *path = find_program(argv[0]);
    pid_t pid;

    if (!path)
        return error_set(err, ERR_NOT_FOUND,
                         "%s is not on PATH; install it on this host, or add its folder", argv[0]);
    pid = fork();
    if (pid == 0)
        become(path, argv, streams, variables);
    if (pid < 0)
        error_format_errno(err, "cannot start %s", path);
    free(path);
    return pid;
}

/* The programs stay in our process group, so that Ctrl-C reaches them; so we ask the kernel for
 * their children. Each is stopped first, or it could start another meanwhile. */
static void kill_tree(pid_t pid)
{
    char *pattern = xasprintf("/proc/%d/task/*/children", (int)pid);
    struct strlist children = { 0 };
    glob_t threads = { 0 };
    unsigned long child;

    (void)kill(pid, SIGSTOP);
    (void)glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        struct error has_ended;
        char *line = file_read_line(threads.gl_pathv[i], &has_ended);

        strlist_split(&children, line, " ");
        free(line);
    }
    FOR_EACH (text, &children)
        if (text_to_number(*text, 2, INT_MAX, &child))
            kill_tree((pid_t)child);
    (void)kill(pid, SIGKILL);
    strlist_free(&children);
    globfree(&threads);
    free(pattern);
}

int spawn_wait(pid_t pid, double deadline, struct error *err)
{
    bool killed = false;
    int status = 0;
    pid_t ended;

    for (int pause = 1; (ended = waitpid(pid, &status, WNOHANG)) == 0; pause += pause < 20) {
        if (clock_now() >= deadline && killed) /* as on a dead NFS server */
            return error_set(err, ERR_TIMEOUT,
                             "process %d has passed its time, and cannot be killed", (int)pid);
        if (clock_now() >= deadline) {
            kill_tree(pid);
            killed = true;
            deadline = clock_now() + SECONDS_TO_DIE;
        }
        (void)poll(NULL, 0, pause);
    }
    if (ended < 0)
        return error_errno(err, "cannot wait for a program");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int spawn_start(struct spawned *child, const char *const *argv, const struct strlist *variables,
                unsigned seconds, struct error *err)
{
    int output = memfd_create("output", MFD_CLOEXEC);

    if (output < 0)
        return error_errno(err, "cannot start %s", argv[0]);
    *child = (struct spawned){ spawn_with(argv, (struct spawn_streams){ -1, output, output },
                                          variables, err),
                               argv[0], seconds, clock_now() + seconds, output };
    if (child->pid < 0)
        close(output);
    return child->pid < 0 ? -1 : 0;
}

int spawn_finish(struct spawned *child, struct buffer *output, struct error *err)
{
    int status = spawn_wait(child->pid, child->deadline, err);

    if (status == 128 + SIGKILL && clock_now() >= child->deadline)
        status = error_set(err, ERR_TIMEOUT, "%s did not end within %u s, and was killed",
                           child->name, child->seconds);

    if (status >= 0 && lseek(child->output, 0, SEEK_SET) < 0)
        status = error_errno(err, "cannot read a program's output");
    if (status >= 0 &&
        file_read_fd(child->output, "a program's output", FILE_INPUT_LIMIT, output, err) < 0)
        status = -1;
    close(child->output);
    return status;
}

char *spawn_last_words(const struct buffer *output)
{
    struct strlist lines = { 0 };
    char *words;

    strlist_split(&lines, buffer_text(output), "\n");
    words = xstrndup(lines.count ? lines.items[lines.count - 1] : "it gave no cause", 600);
    for (char *c = words; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    strlist_free(&lines);
    return words;
}

int spawn_check(const char *const *argv, unsigned seconds, struct buffer *output, struct error *err)
{
    struct buffer own = { 0 };
    struct spawned child;
    int status;

    output = output ? output : &own;
    status =
        spawn_start(&child, argv, NULL, seconds, err) < 0 ? -1 : spawn_finish(&child, output, err);
    if (status > 0) {
        char *words = spawn_last_words(output);

        error_format(err, ERR_SYSTEM, "%s exited with code %d: %s", argv[0], status, words);
        free(words);
    }
    buffer_free(&own);
    return status ? -1 : 0;
}
