#include "postscripts/system/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"
#include "common/strlist.h"
#include "postscripts/system/spawn.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { OUTPUT_LIMIT = 4 << 20, QUOTED_LINES = 4 };

/* The caller frees the path. */
static char *locate(const char *name)
{
    struct strlist dirs = { 0 };
    char *path = NULL;

    if (name[0] == '/')
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    strlist_split(&dirs, SYSTEM_PATH, ":");
    for (size_t i = 0; !path && i < dirs.count; i++) {
        char *candidate = xasprintf("%s/%s", dirs.items[i], name);

        path = locate(candidate);
        free(candidate);
    }
    strlist_free(&dirs);
    return path;
}

bool process_can_run(const char *name)
{
    char *path = locate(name);
    bool exists = path;

    free(path);
    return exists;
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

static void complete_environment(struct spawn *spawn)
{
    if (!spawn->variables || !pairs_get(spawn->variables, "PATH"))
        pairs_set(&spawn->overrides, "PATH", SYSTEM_PATH);
    if (!spawn->variables || !pairs_get(spawn->variables, "HOME"))
        pairs_set(&spawn->overrides, "HOME", "/root");
    pairs_set(&spawn->overrides, "LC_ALL", "C");
}

static int run(const char *const *argv, const struct pairs *variables, double deadline,
               struct buffer *output, struct error *err)
{
    char *path = locate(argv[0]);
    struct spawn spawn = { argv[0], path, argv, variables };
    struct error problem = { 0 };
    int status = -1;

    if (!path)
        return error_set(err, ERR_NOT_FOUND, "%s is not installed, or not executable", argv[0]);
    complete_environment(&spawn);
    /* A file, not a pipe: a daemon that inherits it neither holds us up nor dies of SIGPIPE. */
    spawn.output = memfd_create("output", MFD_CLOEXEC);
    if (spawn.output < 0 || fcntl(spawn.output, F_SETFL, O_APPEND) < 0) {
        error_errno(&problem, "cannot make a file for the output of %s", argv[0]);
    } else {
        status = spawn_run(&spawn, deadline, &problem);
        read_back(spawn.output, output);
    }
    file_close(&spawn.output);
    pairs_free(&spawn.overrides);
    free(path);
    return problem.kind ? error_set(err, problem.kind, "%s", problem.text) : status;
}

int process_run(const char *const *argv, double deadline, struct buffer *output, struct error *err)
{
    return run(argv, NULL, deadline, output, err);
}

int process_run_script(const struct strlist *words, const struct pairs *variables, double deadline,
                       struct buffer *output, struct error *err)
{
    const char **argv = spawn_vector(words);
    int status = run(argv, variables, deadline, output, err);

    free(argv);
    return status;
}

int process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                       struct error *err)
{
    const char **argv = spawn_vector(words);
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
