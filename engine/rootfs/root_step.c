#include "engine/rootfs/root_step.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "engine/installed.h"

enum { STEP_SECONDS = 6 * 3600, LONGEST_PAUSE_MS = 100 };

void root_step_begin(struct step_observer *observer, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    observer->begin(observer, text);
    free(text);
}

void root_step_warn(struct step_observer *observer, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    observer->warn(observer, text);
    free(text);
}

int root_step_check_interrupt(struct step_observer *observer, struct error *err)
{
    if (observer->is_interrupted(observer))
        return error_named(err, ERR_REFUSED, FAIL_INTERRUPTED, "interrupted");
    return 0;
}

/* The program shares the descriptor's offset with us. */
static double fraction_read(int fd)
{
    struct stat file;

    if (!fd || fstat(fd, &file) < 0 || file.st_size <= 0)
        return -1;
    return (double)lseek(fd, 0, SEEK_CUR) / (double)file.st_size;
}

static void watch(struct step_observer *observer, const struct step_program *program,
                  const struct subprocess *child)
{
    for (int pause = 1; !subprocess_has_ended(child) && clock_now() < child->deadline &&
                        !observer->is_interrupted(observer);
         pause += pause < LONGEST_PAUSE_MS) {
        if (!program->is_talkative)
            observer->advance(observer, fraction_read(program->input));
        (void)poll(NULL, 0, pause);
    }
}

static int report_status(const struct step_program *program, const char *name, int status,
                         const struct buffer *output, struct error *err)
{
    char *line;

    if (status <= 0)
        return status;
    if (program->is_talkative)
        return error_set(err, ERR_SYSTEM, "%s exited with code %d, for the reason above", name,
                         status);
    if (!output->length)
        return error_set(err, ERR_SYSTEM, "%s exited with code %d", name, status);
    line = subprocess_last_line(output);
    error_format(err, ERR_SYSTEM, "%s", line);
    free(line);
    return -1;
}

int root_step_run(struct step_observer *observer, const struct step_program *program,
                  struct error *err)
{
    struct subprocess_options options = { .argv = program->argv,
                                          .name = program->name,
                                          .variables = program->variables,
                                          .output_limit = 1 << 20,
                                          .truncate_output = true,
                                          .seconds = STEP_SECONDS };
    struct buffer output = { 0 };
    struct subprocess child;
    int result;

    if (program->input)
        options.input = (struct subprocess_stream){ SUBPROCESS_FD, program->input };
    if (program->is_talkative)
        options.output = (struct subprocess_stream){ SUBPROCESS_FD, STDERR_FILENO };
    if (program->is_interactive) {
        options.input.kind = SUBPROCESS_INHERIT;
        options.seconds = 0;
        options.deadline = INFINITY;
    }
    if (root_step_check_interrupt(observer, err) < 0 ||
        contain_start(&child, &program->where, &options, err) < 0)
        return -1;
    watch(observer, program, &child);
    if (observer->is_interrupted(observer))
        return subprocess_stop(&child, err) < 0 ? -1 : root_step_check_interrupt(observer, err);
    result = subprocess_wait(&child, &output, NULL, err);
    result = report_status(program, child.name, result, &output, err);
    buffer_free(&output);
    return result;
}

int root_step_require_program(const char *name, struct error *err)
{
    const char *dirs = getenv("PATH");
    char *path = subprocess_find(name, dirs ? dirs : "/usr/bin:/bin");
    const bool found = path != NULL;

    free(path);
    if (!found)
        return error_set(err, ERR_NOT_FOUND, "%s is not on PATH; install the package %s", name,
                         name);
    return 0;
}

int root_step_extract(struct step_observer *observer, const char *kind, const char *file,
                      const char *dir, struct error *err)
{
    char *helper = installed_path("railyard-extract");
    struct step_program program = { .argv = (const char *[]){ helper, kind, dir, NULL },
                                    .input = open(file, O_RDONLY | O_CLOEXEC) };
    int result = program.input < 0 ? error_errno(err, "cannot open it")
                                   : root_step_run(observer, &program, err);

    file_close(&program.input);
    free(helper);
    return result;
}

/* With --archive alone, cp would lose attributes such as capabilities without a word. */
int root_step_copy_tree(struct step_observer *observer, const char *from, const char *to,
                        struct error *err)
{
    const char *const argv[] = { "cp",
                                 "--archive",
                                 "--preserve=xattr",
                                 "--one-file-system",
                                 "--reflink=auto",
                                 "--no-target-directory",
                                 "--",
                                 from,
                                 to,
                                 NULL };

    return root_step_run(observer, &(struct step_program){ .argv = argv }, err);
}
