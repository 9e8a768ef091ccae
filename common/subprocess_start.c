/* Finds a program, connects its streams and starts it, or says why it cannot start. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/exec_policy.h"
#include "common/file.h"
#include "common/selinux.h"
#include "common/shebang.h"
#include "common/subprocess_internal.h"

enum { STREAMS = 3 };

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
        subprocess_release(child);
    } else {
        log_start(child->pid, path, options);
    }
    free(path);
    return cause ? -1 : 0;
}
