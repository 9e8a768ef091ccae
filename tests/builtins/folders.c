/* A postscript for the kit's tests: each argument is a folder to make. Folders with the same first
 * letter are one subject. It has names of its own that the library also uses inside. */
#include <errno.h>
#include <railyard-postscript.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct dirs {
    size_t count;
    const char *missing[8];
};

int plan_add(void);
int json_object(void);

int plan_add(void)
{
    abort();
}

int json_object(void)
{
    abort();
}

static int observe(struct railyard_run *run, void *state)
{
    struct dirs *dirs = state;
    const char *name;

    if (getenv("RAILYARD_MODE") || getenv("RAILYARD_RESULT_FD"))
        return 1;
    dirs->count = 0;
    for (size_t i = 0; i < 8 && (name = railyard_argument(run, i)); i++)
        if (access(name, F_OK) < 0)
            dirs->missing[dirs->count++] = name;
    return 0;
}

static void plan(struct railyard_plan *steps, const void *state)
{
    const struct dirs *dirs = state;

    for (size_t i = 0; i < dirs->count; i++)
        railyard_plan_add(steps, (char[]){ dirs->missing[i][0], '\0' }, "make",
                          strchr(dirs->missing[i], '/') ? "nothing" : NULL, dirs->missing[i], NULL,
                          0);
}

static void show(const char *function, const struct railyard_step *step)
{
    const char *from = railyard_step_from(step);

    printf("%s got [%s] [%s] [%s] [%s]%s\n", function, railyard_step_subject(step),
           railyard_step_action(step), from ? from : "NULL", railyard_step_to(step),
           railyard_step_data(step) ? " and data" : "");
}

static int apply(struct railyard_run *run, void *state, const struct railyard_step *step)
{
    (void)state;
    show("apply", step);
    return mkdir(railyard_step_to(step), 0700) < 0 ? railyard_fail(run, "%s", strerror(errno)) : 0;
}

static int undo(struct railyard_run *run, void *state, const struct railyard_step *step)
{
    (void)state;
    show("undo", step);
    return rmdir(railyard_step_to(step)) < 0 ? railyard_fail(run, "%s", strerror(errno)) : 0;
}

static int verify(struct railyard_run *run, void *state)
{
    const char *open = railyard_command(run, (const char *[]){ "ls", "/proc/self/fd", NULL }, 60);

    (void)state;
    if (!open)
        return -1;
    if (strstr(open, "\n9\n"))
        railyard_fail_subject(run, "children", "they inherit descriptor 9");
    if (railyard_command_status(run, (const char *[]){ "expr", "0", NULL }, 60, &open) != 1 ||
        !open || strcmp(open, "0\n") != 0 ||
        railyard_command_status(run, (const char *[]){ "/absent", NULL }, 60, NULL) != -1)
        return railyard_fail(run, "a command has the wrong status");
    if (getenv("TRY")) {
        if (railyard_command_status(run, (const char *[]){ getenv("TRY"), NULL }, 60, &open) < 0)
            return -1;
        railyard_warn(run, NULL, "it printed %zu bytes", strlen(open));
    }
    if (railyard_is_at_boot(run))
        railyard_warn(run, NULL, "%s", railyard_is_dry_run(run) ? "dry" : "wet");
    return 0;
}

int main(int argc, char **argv)
{
    static const struct railyard_postscript postscript = {
        .name = "folders",
        .usage = "FOLDER...",
        .observe = observe,
        .plan = plan,
        .apply = apply,
        .undo = undo,
        .verify = verify,
    };
    struct dirs dirs;

    return railyard_main(&postscript, &dirs, argc, argv);
}
