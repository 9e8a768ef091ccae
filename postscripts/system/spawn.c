#include "postscripts/system/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"

enum { TERM_SECONDS = JOB_GRACE / 2 };

const char **spawn_vector(const struct strlist *words)
{
    return memcpy(xcalloc(words->count + 1, sizeof(char *)), words->items,
                  words->count * sizeof(char *));
}

/* A name that no environment can hold is left out. */
static bool export(const struct pairs *variables)
{
    for (size_t i = 0; variables && i < variables->count; i++)
        if (setenv(variables->items[i].name, variables->items[i].value, 1) < 0 && errno != EINVAL)
            return false;
    return true;
}

/* xCAT starts scripts from bash, which reads one without a "#!" line itself. */
static void become_shell(const struct spawn *spawn)
{
    static const char *const shells[] = { "/bin/bash", "/bin/sh" };
    struct strlist words = { 0 };
    const char **argv;

    strlist_add(&words, "");
    strlist_add(&words, spawn->path);
    for (const char *const *word = spawn->argv + 1; *word; word++)
        strlist_add(&words, *word);
    argv = spawn_vector(&words);
    for (size_t i = 0; i < ARRAY_LENGTH(shells); i++) {
        argv[0] = shells[i];
        execv(shells[i], (char *const *)argv);
    }
    free(argv);
    strlist_free(&words);
}

/* If it cannot start, errno goes to "trouble". */
static _Noreturn void become(const struct spawn *spawn, int trouble)
{
    sigset_t none;
    int cause;

    if (sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        signal(SIGPIPE, SIG_DFL) != SIG_ERR && signal(SIGHUP, SIG_DFL) != SIG_ERR &&
        setpgid(0, 0) == 0 &&
        (spawn->output < 0 ||
         (dup2(spawn->output, STDOUT_FILENO) >= 0 && dup2(spawn->output, STDERR_FILENO) >= 0)) &&
        clearenv() == 0 && export(spawn->variables) && export(&spawn->overrides))
        execv(spawn->path, (char *const *)spawn->argv);
    cause = errno;
    if (cause == ENOEXEC && !spawn->is_compiled)
        become_shell(spawn);
    (void)file_write_all(trouble, &cause, sizeof(cause));
    _exit(SPAWN_CANNOT_START);
}

/* It leaves the process to be reaped, so that its group's number cannot be used again meanwhile. */
static bool ends_by(pid_t pid, double deadline, const sigset_t *child_signal, siginfo_t *ending)
{
    for (;;) {
        int left = clock_milliseconds_until(deadline);
        struct timespec timeout = { left / 1000, left % 1000 * 1000000L };

        ending->si_pid = 0;
        if (waitid(P_PID, (id_t)pid, ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending->si_pid)
            return true;
        if (!left || (sigtimedwait(child_signal, NULL, &timeout) < 0 && errno == EINVAL))
            return false;
    }
}

static const char *advice_for(int cause)
{
    if (cause == ENOENT)
        return "; the node lacks its interpreter or its libraries' loader";
    if (cause == EACCES)
        return "; its file system may be mounted noexec";
    if (cause == E2BIG)
        return "; a variable or an argument is over 128 KiB";
    return cause == ENOEXEC ? "; it may be built for another machine" : "";
}

/* What the file's "#!" line names, or NULL. The caller frees it. */
static char *interpreter_of(const char *path)
{
    char start[256] = ""; /* the kernel reads no more */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool names_one =
        fd >= 0 && read(fd, start, sizeof(start) - 1) > 2 && text_starts_with(start, "#!");
    const char *name = start + 2 + strspn(start + 2, " \t");

    file_close(&fd);
    return names_one ? xstrndup(name, strcspn(name, " \t\n")) : NULL;
}

static void explain(const struct spawn *spawn, int cause, struct error *err)
{
    char *interpreter = cause == ENOENT ? interpreter_of(spawn->path) : NULL;

    if (interpreter && access(interpreter, F_OK) < 0)
        error_set(err, ERR_SYSTEM, "%s cannot start: the node lacks its interpreter, %s",
                  spawn->name, interpreter);
    else
        error_set(err, ERR_SYSTEM, "%s cannot start: %s%s", spawn->name, strerror(cause),
                  advice_for(cause));
    free(interpreter);
}

static bool signal_if_ours(const char *pid, void *signal_number)
{
    pid_t process = (pid_t)strtol(pid, NULL, 10);

    if (getsid(process) == getpid())
        (void)kill(process, *(int *)signal_number); /* it may have ended meanwhile */
    return false;
}

/* The process itself comes first, as it may not have made its group yet. In a session, timeout(1)
 * and others make groups of their own. */
static void signal_all(const struct spawn *spawn, pid_t pid, int signal_number)
{
    (void)kill(pid, signal_number);
    (void)kill(-pid, signal_number);
    if (spawn->ends_session)
        (void)sysfs_any_process(signal_if_ours, &signal_number);
}

static int follow(const struct spawn *spawn, pid_t pid, int trouble, double deadline,
                  const sigset_t *child_signal, struct error *err)
{
    siginfo_t ending;
    int cause;

    if (!ends_by(pid, deadline, child_signal, &ending)) {
        if (spawn->ends_session) {
            signal_all(spawn, pid, SIGTERM);
            (void)ends_by(pid, clock_now() + TERM_SECONDS, child_signal, &ending);
        }
        signal_all(spawn, pid, SIGKILL);
        error_set(err, ERR_TIMEOUT, "%s did not end in time and was killed", spawn->name);
        return SPAWN_OVERDUE;
    }
    if (read(trouble, &cause, sizeof(cause)) == sizeof(cause))
        explain(spawn, cause, err);
    if (ending.si_code == CLD_EXITED)
        return ending.si_status;
    error_named(err, ERR_SYSTEM, FAIL_KILLED, "%s was killed by signal %d (%s)", spawn->name,
                ending.si_status, strsignal(ending.si_status));
    return SPAWN_SIGNALLED + ending.si_status;
}

/* SIGCHLD is blocked, so it stays pending until ends_by() takes it. */
int spawn_run(const struct spawn *spawn, double deadline, struct error *err)
{
    int trouble[2] = { -1, -1 }, code = SPAWN_CANNOT_START;
    sigset_t child_signal, before;
    bool blocked = sigemptyset(&child_signal) == 0 && sigaddset(&child_signal, SIGCHLD) == 0 &&
                   sigprocmask(SIG_BLOCK, &child_signal, &before) == 0;
    pid_t pid;

    err->kind = ERR_NONE;
    fflush(stdout);
    pid = blocked && pipe2(trouble, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (pid == 0)
        become(spawn, trouble[1]);
    if (pid < 0) {
        error_errno(err, "%s cannot start", spawn->name);
    } else {
        code = follow(spawn, pid, trouble[0], deadline, &child_signal, err);
        (void)waitpid(pid, NULL, WNOHANG); /* one that is stuck in the kernel outlives SIGKILL */
    }
    file_close(&trouble[0]);
    file_close(&trouble[1]);
    if (blocked)
        (void)sigprocmask(SIG_SETMASK, &before, NULL); /* it cannot fail where blocking did not */
    return code;
}
