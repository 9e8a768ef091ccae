#include "postscripts/system/process.h"

#include <unistd.h>

#include "common/strlist.h"
#include "common/subprocess.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { OUTPUT_LIMIT = 4 << 20, QUOTED_LINES = 4 };

/* Returns the program's path, which the caller frees, or NULL. */
static char *locate(const char *name)
{
    if (name[0] == '/')
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    return subprocess_find(name, SYSTEM_PATH);
}

bool process_can_run(const char *name)
{
    char *path = locate(name);
    bool exists = path;

    free(path);
    return exists;
}

static void complete_environment(const struct pairs *variables, struct pairs *overrides)
{
    if (!variables || !pairs_get(variables, "PATH"))
        pairs_set(overrides, "PATH", SYSTEM_PATH);
    if (!variables || !pairs_get(variables, "HOME"))
        pairs_set(overrides, "HOME", "/root");
    pairs_set(overrides, "LC_ALL", "C");
}

static int run(const char *const *argv, const struct pairs *variables, double deadline,
               struct buffer *output, struct error *err)
{
    char *path = locate(argv[0]);
    struct pairs overrides = { 0 };
    const struct subprocess_options options = {
        .argv = argv,
        .path = path,
        .shell = SUBPROCESS_BASH,
        .variables = variables,
        .overrides = &overrides,
        .empty_environment = true,
        .input = { SUBPROCESS_INHERIT },
        .output_limit = OUTPUT_LIMIT,
        .truncate_output = true,
        .deadline = deadline,
        .own_group = true,
    };
    struct subprocess child;
    int status;

    if (!path)
        return error_set(err, ERR_NOT_FOUND, "%s is not installed, or not executable", argv[0]);
    complete_environment(variables, &overrides);
    status = subprocess_start(&child, &options, err) < 0
                 ? -1
                 : subprocess_wait(&child, output, NULL, err);
    pairs_free(&overrides);
    free(path);
    return child.signal ? subprocess_signal_error(&child, err) : status;
}

int process_run(const char *const *argv, double deadline, struct buffer *output, struct error *err)
{
    return run(argv, NULL, deadline, output, err);
}

int process_run_script(const struct strlist *words, const struct pairs *variables, double deadline,
                       struct buffer *output, struct error *err)
{
    const char **argv = subprocess_argv(words);
    int status = run(argv, variables, deadline, output, err);

    free(argv);
    return status;
}

int process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                       struct error *err)
{
    const char **argv = subprocess_argv(words);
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
