#include "engine/boot/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

static char *find_program(const char *name)
{
    struct strlist folders = { 0 };
    char *path = NULL;

    if (strchr(name, '/'))
        return xstrdup(name);
    strlist_split(&folders, getenv("PATH"), ":");
    strlist_split(&folders, "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin", ":");
    for (size_t i = 0; !path && i < folders.count; i++) {
        path = xasprintf("%s/%s", folders.items[i], name);
        if (access(path, X_OK) < 0) {
            free(path);
            path = NULL;
        }
    }
    strlist_free(&folders);
    return path;
}

static _Noreturn void become(const char *path, const char *const *argv,
                             const struct strlist *variables, int output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool ready = nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
                 dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0;

    for (size_t i = 0; ready && variables && i < variables->count; i++)
        ready = putenv(variables->items[i]) == 0;
    if (ready)
        execvp(path, (char *const *)argv); /* which also runs a script without a "#!" line */
    dprintf(output, "cannot run %s: %s\n", path, strerror(errno));
    _exit(127);
}

int spawn_start(struct spawned *child, const char *const *argv, const struct strlist *variables,
                struct error *err)
{
    char *path = find_program(argv[0]);

    if (!path)
        return error_set(err, ERR_NOT_FOUND, "%s is not installed", argv[0]);
    child->output = memfd_create("output", MFD_CLOEXEC);
    child->pid = child->output < 0 ? -1 : fork();
    if (child->pid == 0)
        become(path, argv, variables, child->output);
    if (child->pid < 0) {
        error_format_errno(err, "cannot start %s", path);
        if (child->output >= 0)
            close(child->output);
    }
    free(path);
    return child->pid < 0 ? -1 : 0;
}

int spawn_finish(struct spawned *child, struct buffer *output, struct error *err)
{
    int status, result;

    while ((result = waitpid(child->pid, &status, 0)) < 0 && errno == EINTR)
        continue;
    if (result < 0 || lseek(child->output, 0, SEEK_SET) < 0)
        result = error_errno(err, "cannot wait for a program");
    else
        result = file_read_fd(child->output, "a program's output", FILE_INPUT_LIMIT, output, err);
    close(child->output);
    if (result < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int spawn_check(const char *const *argv, struct buffer *output, struct error *err)
{
    struct buffer own = { 0 };
    struct strlist lines = { 0 };
    struct spawned child;
    int status;

    output = output ? output : &own;
    status = spawn_start(&child, argv, NULL, err) < 0 ? -1 : spawn_finish(&child, output, err);
    if (status > 0) { /* the cause comes last */
        strlist_split(&lines, buffer_text(output), "\n");
        error_format(err, ERR_SYSTEM, "%s exited with code %d: %s", argv[0], status,
                     lines.count ? lines.items[lines.count - 1] : "it gave no cause");
    }
    strlist_free(&lines);
    buffer_free(&own);
    return status ? -1 : 0;
}
