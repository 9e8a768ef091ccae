#include "common/subprocess.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/exec_policy.h"
#include "common/file.h"
#include "common/selinux.h"
#include "common/shebang.h"
#include "common/text.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* Older headers lack it; all our architectures use this number. */
#endif

enum { STREAMS = 3, SECONDS_TO_DIE = 5, LONGEST_PAUSE_MS = 20, LONGEST_QUOTE = 600 };
enum { RELAY_SECONDS = 60, LEFT_BEHIND_MS = 1000 };

/* Copies a collected stream from a pipe to its file. */
struct output_relay {
    struct subprocess cat;
    int pipe; /* This is the reading end. */
};

static void finish_relays(struct subprocess *child);

const char **subprocess_argv(const struct strlist *words)
{
    const char **argv = xcalloc(words->count + 1, sizeof(*argv));

    for (size_t i = 0; i < words->count; i++)
        argv[i] = words->items[i];
    return argv;
}

char *subprocess_find(const char *name, const char *dirs)
{
    struct strlist list = { 0 };
    char *path = NULL;

    strlist_split(&list, dirs, ":");
    for (size_t i = 0; !path && i < list.count; i++) {
        path = xasprintf("%s/%s", list.items[i], name);
        if (access(path, X_OK) < 0) {
            free(path);
            path = NULL;
        }
    }
    strlist_free(&list);
    return path;
}

static char *program_path(const struct subprocess_options *options)
{
    const char *name = options->argv[0], *dirs = getenv("PATH");
    char *path;

    if (options->path || strchr(name, '/'))
        return xstrdup(options->path ? options->path : name);
    path = subprocess_find(name, dirs ? dirs : "/usr/bin:/bin");
    return path ? path : subprocess_find(name, "/usr/local/sbin:/usr/sbin:/sbin");
}

static void set_variables(struct strlist *environment, const struct pairs *variables)
{
    for (size_t i = 0; variables && i < variables->count; i++) {
        const struct pair *variable = &variables->items[i];
        size_t length = strlen(variable->name), at = 0;
        char *entry;

        if (!length || strchr(variable->name, '='))
            continue;
        entry = xasprintf("%s=%s", variable->name, variable->value);
        while (at < environment->count && strncmp(environment->items[at], entry, length + 1) != 0)
            at++;
        if (at == environment->count) {
            strlist_add_owned(environment, entry);
        } else {
            free(environment->items[at]);
            environment->items[at] = entry;
        }
    }
}

static void make_environment(const struct subprocess_options *options, struct strlist *environment)
{
    for (char **entry = environ; !options->empty_environment && entry && *entry; entry++)
        strlist_add(environment, *entry);
    set_variables(environment, options->variables);
    set_variables(environment, options->overrides);
}

/* Returns the pipe's writing end, or -1 with errno set. */
static int start_relay(struct output_relay **relay, int file)
{
    struct subprocess_options options = { .argv = (const char *[]){ "cat", NULL },
                                          .path = "/bin/cat",
                                          .empty_environment = true,
                                          .output = { SUBPROCESS_FD, file },
                                          .errors = { SUBPROCESS_NULL },
                                          .own_group = true };
    struct subprocess cat;
    struct error is_logged;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    options.input = (struct subprocess_stream){ SUBPROCESS_FD, ends[0] };
    if (subprocess_start(&cat, &options, &is_logged) < 0) {
        close(ends[0]);
        close(ends[1]);
        errno = EPIPE;
        return -1;
    }
    *relay = xmalloc(sizeof(**relay));
    **relay = (struct output_relay){ cat, ends[0] };
    return ends[1];
}

/* Adds the action that connects one standard stream, and returns 0 or an errno value. The source
 * is first copied above the standard streams, so that connecting one cannot overwrite the source of
 * the next. The caller closes *copy. */
static int connect_stream(posix_spawn_file_actions_t *actions, int number,
                          struct subprocess_stream stream, struct subprocess *child, int *copy)
{
    int relayed = -1, cause;

    if (stream.kind == SUBPROCESS_INHERIT)
        return 0;
    if (stream.kind == SUBPROCESS_DEFAULT && number == STDERR_FILENO)
        return posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, number);
    if (stream.kind == SUBPROCESS_NULL || (stream.kind != SUBPROCESS_FD && number == STDIN_FILENO))
        return posix_spawn_file_actions_addopen(actions, number, "/dev/null", O_RDWR, 0);
    if (stream.kind != SUBPROCESS_FD) {
        stream.fd = memfd_create("output", MFD_CLOEXEC);
        child->collected[number - STDOUT_FILENO] = stream.fd;
        if (stream.fd < 0 || fcntl(stream.fd, F_SETFL, O_APPEND) < 0)
            return errno;
        if (selinux_is_loaded())
            stream.fd = relayed = start_relay(&child->relays[number - STDOUT_FILENO], stream.fd);
        if (stream.fd < 0)
            return errno;
    }
    *copy = fcntl(stream.fd, F_DUPFD_CLOEXEC, STREAMS);
    cause = *copy < 0 ? errno : posix_spawn_file_actions_adddup2(actions, *copy, number);
    file_close(&relayed);
    return cause;
}

/* Returns 0 or an errno value. */
static int set_attributes(posix_spawnattr_t *attributes, bool own_group)
{
    const short group_flags = own_group ? POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK : 0;
    sigset_t none, defaults;
    int cause;

    if (sigemptyset(&none) < 0 || sigemptyset(&defaults) < 0 || sigaddset(&defaults, SIGPIPE) < 0 ||
        (own_group && sigaddset(&defaults, SIGHUP) < 0))
        return errno;
    cause = posix_spawnattr_setsigdefault(attributes, &defaults);
    if (!cause)
        cause = posix_spawnattr_setsigmask(attributes, &none);
    return cause
               ? cause
               : posix_spawnattr_setflags(attributes, (short)(POSIX_SPAWN_SETSIGDEF | group_flags));
}

/* Starts the file, or a shell for it if the kernel cannot run it. Returns 0 or an errno value. */
static int spawn_file(pid_t *pid, const char *path, const struct subprocess_options *options,
                      const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes)
{
    static const char *const shells[] = { "/bin/bash", "/bin/sh" };
    struct strlist environment = { 0 }, words = { 0 };
    const char **envp, **argv;
    int cause;

    make_environment(options, &environment);
    envp = subprocess_argv(&environment);
    cause = posix_spawn(pid, path, actions, attributes, (char *const *)options->argv,
                        (char *const *)envp);
    if (cause == ENOEXEC && options->shell != SUBPROCESS_NO_SHELL) {
        strlist_add(&words, "");
        strlist_add(&words, path);
        for (const char *const *word = options->argv + 1; *word; word++)
            strlist_add(&words, *word);
        argv = subprocess_argv(&words);
        for (size_t i = options->shell == SUBPROCESS_SH; cause && i < ARRAY_LENGTH(shells); i++) {
            argv[0] = shells[i];
            if (posix_spawn(pid, shells[i], actions, attributes, (char *const *)argv,
                            (char *const *)envp) == 0)
                cause = 0;
        }
        free(argv);
    }
    free(envp);
    strlist_free(&words);
    strlist_free(&environment);
    return cause;
}

/* Returns 0 or an errno value. */
static int spawn(struct subprocess *child, const char *path,
                 const struct subprocess_options *options)
{
    const struct subprocess_stream streams[STREAMS] = { options->input, options->output,
                                                        options->errors };
    int copies[STREAMS] = { -1, -1, -1 };
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int cause = posix_spawn_file_actions_init(&actions);

    if (cause)
        return cause;
    cause = posix_spawnattr_init(&attributes);
    if (!cause) {
        cause = set_attributes(&attributes, options->own_group);
        for (int i = 0; !cause && i < STREAMS; i++)
            cause = connect_stream(&actions, i, streams[i], child, &copies[i]);
        if (!cause)
            cause = spawn_file(&child->pid, path, options, &actions, &attributes);
        (void)posix_spawnattr_destroy(&attributes);
    }
    (void)posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < STREAMS; i++)
        file_close(&copies[i]);
    return cause;
}

static const char *start_hint(const char *path, int cause)
{
    if (cause == ENOENT && access(path, F_OK) == 0)
        return "; the node lacks its interpreter or its libraries' loader";
    if (cause == E2BIG)
        return "; a variable or an argument is over 128 KiB";
    return cause == ENOEXEC ? "; it may be built for another machine" : "";
}

static void blame_fapolicyd(const char *name, const char *path, struct error *err)
{
    char *real = realpath(path, NULL), *remedy = fapolicyd_remedy(real ? real : path);

    (void)error_named(err, ERR_REFUSED, FAIL_FAPOLICYD, "%s cannot start: fapolicyd forbids it; %s",
                      name, remedy);
    free(remedy);
    free(real);
}

static void explain_start_failure(const char *name, const char *path, int cause, struct error *err)
{
    struct strlist interpreter = { 0 };

    if (cause == ENOENT && shebang_read(path, &interpreter) && interpreter.count &&
        access(interpreter.items[0], F_OK) < 0)
        error_format(err, ERR_SYSTEM, "%s cannot start: the node lacks its interpreter, %s", name,
                     interpreter.items[0]);
    else if (cause == EPERM && access(FAPOLICYD_PID_FILE, F_OK) == 0)
        blame_fapolicyd(name, path, err);
    else if (cause == EACCES && is_on_noexec(path))
        (void)error_named(err, ERR_SYSTEM, FAIL_NOEXEC,
                          "%s cannot start: its file system is mounted noexec", name);
    else
        error_format(err, ERR_SYSTEM, "%s cannot start: %s%s", name, strerror(cause),
                     start_hint(path, cause));
    strlist_free(&interpreter);
}

static void log_start(pid_t pid, const char *path, const struct subprocess_options *options)
{
    struct buffer arguments = { 0 };

    for (size_t i = 1; i <= options->logged_arguments && options->argv[i]; i++)
        buffer_printf(&arguments, " %s", options->argv[i]);
    debug_log("process %d: started %s%s", (int)pid, path, buffer_text(&arguments));
    buffer_free(&arguments);
}

/* Reaps the process if it has ended, and closes the files. */
static void release(struct subprocess *child)
{
    if (child->pid > 0)
        (void)waitpid(child->pid, NULL, WNOHANG);
    child->pid = -1;
    finish_relays(child);
    file_close(&child->collected[0]);
    file_close(&child->collected[1]);
}

int subprocess_start(struct subprocess *child, const struct subprocess_options *options,
                     struct error *err)
{
    char *path = program_path(options);
    int cause;

    *child = (struct subprocess){
        .pid = -1,
        .deadline = options->seconds ? clock_now() + options->seconds : options->deadline,
        .name = options->name ? options->name : options->argv[0],
        .collected = { -1, -1 },
        .output_limit = options->output_limit ? options->output_limit : FILE_INPUT_LIMIT,
        .seconds = options->seconds,
        .term_seconds = options->term_seconds,
        .truncate_output = options->truncate_output,
        .own_group = options->own_group,
        .kill_session = options->kill_session,
    };
    if (!path)
        return error_set(err, ERR_NOT_FOUND,
                         "%s is not on PATH; install it on this host, or add its directory",
                         options->argv[0]);
    if (options->output.kind == SUBPROCESS_INHERIT)
        (void)fflush(stdout); /* A write error stays on the stream, for its owner to report. */
    cause = spawn(child, path, options);
    if (cause) {
        explain_start_failure(child->name, path, cause, err);
        debug_log("%s", err->text);
        child->pid = -1;
        release(child);
    } else {
        log_start(child->pid, path, options);
    }
    free(path);
    return cause ? -1 : 0;
}

/* Appends the names in a directory of /proc that are process or thread IDs. This avoids glob(3),
 * which would link the static node program against NSS. */
static void list_pids(const char *path, struct strlist *pids)
{
    DIR *dir = opendir(path);
    unsigned long pid;

    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (text_to_number(entry->d_name, 1, INT_MAX, &pid))
            strlist_add(pids, entry->d_name);
    (void)closedir(dir);
}

/* Signals a process and its descendants. Each is stopped while its children are listed, or it could
 * start another meanwhile. A process may end at any moment, so failures are expected. */
static void signal_tree(pid_t pid, int signal_number)
{
    char *tasks = xasprintf("/proc/%d/task", (int)pid);
    struct strlist threads = { 0 }, children = { 0 };
    unsigned long child;

    (void)kill(pid, SIGSTOP);
    list_pids(tasks, &threads);
    FOR_EACH (thread, &threads) {
        struct error has_ended;
        char *path = xasprintf("%s/%s/children", tasks, *thread);
        char *line = file_read_line(path, &has_ended);

        strlist_split(&children, line, " ");
        free(line);
        free(path);
    }
    FOR_EACH (text, &children)
        if (text_to_number(*text, 2, INT_MAX, &child))
            signal_tree((pid_t)child, signal_number);
    (void)kill(pid, signal_number);
    (void)kill(pid, SIGCONT);
    strlist_free(&children);
    strlist_free(&threads);
    free(tasks);
}

/* Signals the other processes in the session that this process leads. */
static void signal_session(int signal_number)
{
    struct strlist pids = { 0 };

    list_pids("/proc", &pids);
    FOR_EACH (text, &pids) {
        pid_t pid = (pid_t)strtol(*text, NULL, 10);

        if (pid != getpid() && getsid(pid) == getpid())
            (void)kill(pid, signal_number);
    }
    strlist_free(&pids);
}

/* Returns 1 if the program has ended, 0 if it has not, or -1. The process is not reaped, so that
 * its number and its group's cannot be given to another while we may still signal them. */
static int peek(const struct subprocess *child, siginfo_t *ending)
{
    ending->si_pid = 0;
    if (waitid(P_PID, (id_t)child->pid, ending, WEXITED | WNOHANG | WNOWAIT) < 0)
        return -1;
    return ending->si_pid != 0;
}

void subprocess_signal(const struct subprocess *child, int signal_number)
{
    siginfo_t ending;

    /* If SIGCHLD is ignored, the kernel reaps the program, and its number may be another's now. */
    if (child->pid <= 0 || peek(child, &ending) < 0)
        return;
    if (!child->own_group) {
        signal_tree(child->pid, signal_number);
    } else {
        if (getpgid(child->pid) != child->pid) /* It has moved to another group. */
            (void)kill(child->pid, signal_number);
        (void)kill(-child->pid, signal_number);
    }
    if (child->kill_session)
        signal_session(signal_number);
}

bool subprocess_has_ended(const struct subprocess *child)
{
    siginfo_t ending;

    return peek(child, &ending) != 0;
}

/* Returns true if a collected stream is over its limit. Where the excess is to be ignored, it is
 * cut off instead, so that it does not fill the memory; the program appends, and does not notice.
 */
static bool printed_too_much(const struct subprocess *child)
{
    struct stat file;

    for (size_t i = 0; i < ARRAY_LENGTH(child->collected); i++) {
        int fd = child->collected[i];

        if (fd >= 0 && fstat(fd, &file) == 0 && (size_t)file.st_size > child->output_limit &&
            (!child->truncate_output || ftruncate(fd, (off_t)child->output_limit) < 0))
            return true;
    }
    return false;
}

static int output_size_error(const struct subprocess *child, struct error *err)
{
    return error_set(err, ERR_LIMIT, "%s printed more than %zu MiB", child->name,
                     child->output_limit >> 20);
}

int subprocess_check_output_size(const struct subprocess *child, struct error *err)
{
    return printed_too_much(child) ? output_size_error(child, err) : 0;
}

/* Waits until the program ends, the deadline passes or, with "watch_output", the program has
 * printed too much. A kernel without pidfd_open(2) is asked at short intervals instead. */
static void await_end(const struct subprocess *child, double deadline, bool watch_output)
{
    struct pollfd process = { (int)syscall(SYS_pidfd_open, child->pid, 0), POLLIN };

    for (int pause = 1; !subprocess_has_ended(child); pause += pause < LONGEST_PAUSE_MS) {
        int left = clock_milliseconds_until(deadline);
        bool must_poll = process.fd < 0 || watch_output;

        if (!left || (watch_output && printed_too_much(child)))
            break;
        /* Under a debugger the descriptor can be ready before waitid() reports the end. */
        if (poll(&process, 1, must_poll && pause < left ? pause : left) > 0)
            file_close(&process.fd);
    }
    file_close(&process.fd);
}

/* Waits until all that the program has printed is in the files. If something that it has left
 * behind keeps a pipe open, that relay goes on. */
static void finish_relays(struct subprocess *child)
{
    for (size_t i = 0; i < ARRAY_LENGTH(child->relays); i++) {
        struct output_relay *relay = child->relays[i];
        struct pollfd hang_up = { relay ? relay->pipe : -1 };

        if (!relay)
            continue;
        if (poll(&hang_up, 1, LEFT_BEHIND_MS) > 0)
            await_end(&relay->cat, clock_now() + RELAY_SECONDS, false);
        release(&relay->cat);
        close(relay->pipe);
        free(relay);
        child->relays[i] = NULL;
    }
}

static int kill_and_await(const struct subprocess *child, struct error *err)
{
    subprocess_signal(child, SIGKILL);
    await_end(child, clock_now() + SECONDS_TO_DIE, false);
    if (!subprocess_has_ended(child))
        return error_set(err, ERR_TIMEOUT, "process %d has passed its time, and cannot be killed",
                         (int)child->pid);
    return 0;
}

static int kill_overdue(const struct subprocess *child, struct error *err)
{
    if (child->term_seconds) {
        subprocess_signal(child, SIGTERM);
        await_end(child, clock_now() + child->term_seconds, false);
    }
    /* The node's scripts have their own groups. Their results are due within a grace period, which
     * leaves no time to wait for a process that is stuck in the kernel. */
    if (child->own_group)
        subprocess_signal(child, SIGKILL);
    else if (kill_and_await(child, err) < 0)
        return -1;
    if (child->seconds)
        return error_set(err, ERR_TIMEOUT, "%s did not end within %u s, and was killed",
                         child->name, child->seconds);
    return error_set(err, ERR_TIMEOUT, "%s did not end in time and was killed", child->name);
}

static int await_status(struct subprocess *child, struct error *err)
{
    bool collects = child->collected[0] >= 0 || child->collected[1] >= 0;
    siginfo_t ending;
    int ended;

    await_end(child, child->deadline, collects);
    ended = peek(child, &ending);
    if (ended < 0)
        return error_errno(err, "cannot wait for %s", child->name);
    if (ended)
        finish_relays(child);
    if (printed_too_much(child))
        return kill_and_await(child, err) < 0 ? -1 : output_size_error(child, err);
    if (!ended)
        return kill_overdue(child, err);
    if (ending.si_code == CLD_EXITED)
        return ending.si_status;
    child->signal = ending.si_status;
    return SUBPROCESS_SIGNALLED + child->signal;
}

/* Appends up to "limit" bytes of the file, or returns -1 with errno set. */
static int read_collected(int fd, size_t limit, struct buffer *text)
{
    char bytes[65536];
    ssize_t got = 1;

    for (size_t done = 0; text && fd >= 0 && got > 0 && done < limit; done += (size_t)got) {
        got = pread(fd, bytes, limit - done < sizeof(bytes) ? limit - done : sizeof(bytes),
                    (off_t)done);
        if (got < 0)
            return -1;
        buffer_add(text, bytes, (size_t)got);
    }
    return 0;
}

int subprocess_wait(struct subprocess *child, struct buffer *output, struct buffer *errors,
                    struct error *err)
{
    struct buffer *texts[] = { output, errors };
    int status = await_status(child, err);

    for (size_t i = 0; i < ARRAY_LENGTH(texts) && (status >= 0 || err->kind != ERR_LIMIT); i++)
        if (read_collected(child->collected[i], child->output_limit, texts[i]) < 0 && status >= 0)
            status = error_errno(err, "cannot read the output of %s", child->name);
    if (status < 0)
        debug_log("process %d: %s", (int)child->pid, err->text);
    else if (child->signal)
        debug_log("process %d: killed by signal %d", (int)child->pid, child->signal);
    else
        debug_log("process %d: exited with code %d", (int)child->pid, status);
    release(child);
    return status;
}

int subprocess_stop(struct subprocess *child, struct error *err)
{
    int result = kill_and_await(child, err);

    debug_log("process %d: %s", (int)child->pid, result < 0 ? err->text : "stopped");
    release(child);
    return result;
}

int subprocess_signal_error(const struct subprocess *child, struct error *err)
{
    return error_named(err, ERR_SYSTEM, FAIL_KILLED, "%s was killed by signal %d (%s)", child->name,
                       child->signal, strsignal(child->signal));
}

int subprocess_run(const struct subprocess_options *options, struct buffer *output,
                   struct error *err)
{
    struct subprocess child;

    if (subprocess_start(&child, options, err) < 0)
        return -1;
    return subprocess_wait(&child, output, NULL, err);
}

char *subprocess_last_line(const struct buffer *output)
{
    struct strlist lines = { 0 };
    char *line;

    strlist_split(&lines, buffer_text(output), "\n");
    line = xstrndup(lines.count ? lines.items[lines.count - 1] : "it gave no cause", LONGEST_QUOTE);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    strlist_free(&lines);
    return line;
}

int subprocess_check(const struct subprocess_options *options, struct buffer *output,
                     struct error *err)
{
    struct buffer own = { 0 }, *text = output ? output : &own;
    int status = subprocess_run(options, text, err);

    if (status > 0) {
        char *line = subprocess_last_line(text);

        error_format(err, ERR_SYSTEM, "%s exited with code %d: %s",
                     options->name ? options->name : options->argv[0], status, line);
        free(line);
    }
    buffer_free(&own);
    return status ? -1 : 0;
}
