#include "postscripts/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/strlist.h"
#include "common/text.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { OUTPUT_LIMIT = 4 << 20, QUOTED_LINES = 4 };

/* The caller frees the path. */
static char *locate(const char *name)
{
    struct strlist folders = { 0 };
    char *path = NULL;

    if (name[0] == '/')
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    strlist_split(&folders, SYSTEM_PATH, ":");
    for (size_t i = 0; !path && i < folders.count; i++) {
        char *candidate = xasprintf("%s/%s", folders.items[i], name);

        path = locate(candidate);
        free(candidate);
    }
    strlist_free(&folders);
    return path;
}

bool process_can_run(const char *name)
{
    char *path = locate(name);
    bool exists = path;

    free(path);
    return exists;
}

struct launch {
    const char *const *argv;
    const struct pairs *variables; /* or NULL */
    char *path;
    int output;
};

static bool set_environment(const struct pairs *variables)
{
    bool set = clearenv() == 0;

    for (size_t i = 0; set && variables && i < variables->count; i++)
        set =
            setenv(variables->items[i].name, variables->items[i].value, 1) == 0 || errno == EINVAL;
    return set && setenv("PATH", SYSTEM_PATH, 0) == 0 && setenv("HOME", "/root", 0) == 0 &&
           setenv("LC_ALL", "C", 1) == 0;
}

static _Noreturn void become(const struct launch *launch)
{
    sigset_t none;

    /* execvp hands a script without a "#!" line to sh. */
    if (sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        signal(SIGPIPE, SIG_DFL) != SIG_ERR && signal(SIGHUP, SIG_DFL) != SIG_ERR &&
        setpgid(0, 0) == 0 && dup2(launch->output, STDOUT_FILENO) >= 0 &&
        dup2(launch->output, STDERR_FILENO) >= 0 && set_environment(launch->variables))
        execvp(launch->path, (char *const *)launch->argv);
    perror(launch->path);
    _exit(127);
}

/* SIGCHLD is blocked, so it stays pending until it is taken here. */
static int await(pid_t pid, const char *name, double deadline, const sigset_t *child_signal,
                 struct error *err)
{
    int status;

    for (;;) {
        pid_t ended = waitpid(pid, &status, WNOHANG);
        int left = clock_milliseconds_until(deadline);
        struct timespec timeout = { left / 1000, left % 1000 * 1000000L };

        if (ended > 0)
            break;
        if (ended < 0)
            return error_errno(err, "cannot wait for %s", name);
        if (!left)
            return error_set(err, ERR_TIMEOUT, "%s did not end in time%s", name,
                             kill(-pid, SIGKILL) == 0 ? " and was killed" : "");
        if (sigtimedwait(child_signal, NULL, &timeout) < 0 && errno != EAGAIN && errno != EINTR)
            return error_errno(err, "cannot wait for %s", name);
    }
    if (WIFSIGNALED(status))
        return error_set(err, ERR_SYSTEM, "%s was killed by signal %d", name, WTERMSIG(status));
    return WEXITSTATUS(status);
}

static int spawn(const struct launch *launch, double deadline, struct error *err)
{
    const char *const *argv = launch->argv;
    sigset_t child_signal, before;
    int status;
    pid_t pid;

    if (sigemptyset(&child_signal) < 0 || sigaddset(&child_signal, SIGCHLD) < 0 ||
        sigprocmask(SIG_BLOCK, &child_signal, &before) < 0)
        return error_errno(err, "cannot block a signal");
    pid = fork();
    if (pid == 0)
        become(launch);
    status = pid < 0 ? error_errno(err, "cannot start %s", argv[0])
                     : await(pid, argv[0], deadline, &child_signal, err);
    if (sigprocmask(SIG_SETMASK, &before, NULL) < 0)
        return error_errno(err, "cannot unblock a signal");
    return status;
}

static void read_back(int fd, struct buffer *output)
{
    char bytes[65536];
    off_t offset = 0;
    ssize_t got;

    while (offset < OUTPUT_LIMIT && (got = pread(fd, bytes, sizeof(bytes), offset)) > 0) {
        buffer_add(output, bytes, (size_t)got);
        offset += got;
    }
}

static int run(const char *const *argv, const struct pairs *variables, double deadline,
               struct buffer *output, struct error *err)
{
    struct launch launch = { argv, variables, locate(argv[0]) };
    int status;

    if (!launch.path)
        return error_set(err, ERR_NOT_FOUND, "%s is not installed, or not executable", argv[0]);
    /* A file, not a pipe: a daemon that inherits it neither holds us up nor dies of SIGPIPE. */
    launch.output = memfd_create("output", MFD_CLOEXEC);
    if (launch.output < 0 || fcntl(launch.output, F_SETFL, O_APPEND) < 0)
        status = error_errno(err, "cannot make a file for the output of %s", argv[0]);
    else
        status = spawn(&launch, deadline, err);
    if (launch.output >= 0) {
        read_back(launch.output, output);
        close(launch.output);
    }
    free(launch.path);
    return status;
}

int process_run(const char *const *argv, double deadline, struct buffer *output, struct error *err)
{
    return run(argv, NULL, deadline, output, err);
}

/* The caller frees the array, but not the words. */
static const char **vector_of(const struct strlist *words)
{
    return memcpy(xcalloc(words->count + 1, sizeof(char *)), words->items,
                  words->count * sizeof(char *));
}

int process_run_script(const struct strlist *words, const struct pairs *variables, double deadline,
                       struct buffer *output, struct error *err)
{
    const char **argv = vector_of(words);
    int status = run(argv, variables, deadline, output, err);

    free(argv);
    return status;
}

int process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                       struct error *err)
{
    const char **argv = vector_of(words);
    int result = process_check(argv, deadline, output, err);

    free(argv);
    return result;
}

int process_check(const char *const *argv, double deadline, struct buffer *output,
                  struct error *err)
{
    struct buffer own = { 0 }, *text = output ? output : &own;
    int status = process_run(argv, deadline, text, err);

    if (status > 0) {
        struct strlist lines = { 0 }, last;
        char *quoted;

        strlist_split(&lines, buffer_text(text), "\n");
        last = lines;
        if (lines.count > QUOTED_LINES)
            last = (struct strlist){ lines.items + lines.count - QUOTED_LINES, QUOTED_LINES };
        quoted = strlist_join(&last, " / ");
        error_set(err, ERR_SYSTEM, "%s exited with status %d%s%s", argv[0], status,
                  *quoted ? ": " : "", quoted);
        free(quoted);
        strlist_free(&lines);
    }
    buffer_free(&own);
    return status == 0 ? 0 : -1;
}
