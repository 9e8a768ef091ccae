/* railyard-postscript.h - write a postscript in C that behaves like one of Railyard's built-ins.
 *
 *     cc -o NAME NAME.c $(pkg-config --cflags --libs railyard-postscript)
 *
 * The library calls observe, then plan, then apply for each step, and starts over until the plan is
 * empty; so every change is read back. In a dry run it calls observe, plan and verify only.
 * See railyard-postscript(3). */
#ifndef RAILYARD_POSTSCRIPT_H
#define RAILYARD_POSTSCRIPT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define RAILYARD_PRINTF(at) __attribute__((__format__(__printf__, at, (at) + 1)))
#else
#define RAILYARD_PRINTF(at)
#endif

struct railyard_run;
struct railyard_plan;
struct railyard_step;

/* Set the members by name, because later releases may add optional ones at the end. "state" is the
 * pointer that was given to railyard_main(). A callback that returns int returns 0 on success, or
 * the result of railyard_fail(). */
struct railyard_postscript {
    const char *name;
    /* Optional. Describes the arguments for --help. If it is NULL, every argument is refused. */
    const char *usage;

    /* Reads the node's present state into *state without changing anything. A failure ends the
     * run. */
    int (*observe)(struct railyard_run *run, void *state);

    /* Adds the steps that lead from the observed state to the wanted one. It must do no I/O. */
    void (*plan)(struct railyard_plan *plan, const void *state);

    /* Carries out one step, completely or not at all. A failure fails the step's subject, and the
     * other subjects continue. */
    int (*apply)(struct railyard_run *run, void *state, const struct railyard_step *step);

    /* Optional. Reverses an applied step after its subject has failed. The last step is undone
     * first. */
    int (*undo)(struct railyard_run *run, void *state, const struct railyard_step *step);

    /* Optional. Checks conditions that no step can bring about, without changing anything. */
    int (*verify)(struct railyard_run *run, void *state);
};

/* Runs the postscript. Call this once from main(), and return its result as the exit status. */
#define railyard_main(postscript, state, argc, argv)                                               \
    railyard_main_sized(postscript, sizeof(struct railyard_postscript), state, argc, argv)
int railyard_main_sized(const struct railyard_postscript *postscript, size_t size, void *state,
                        int argc, char **argv);

/* Returns the argument at "index", counted from 0, or NULL after the last one. --dry-run and
 * --check are not included. Use getenv() to read xCAT's variables. */
const char *railyard_argument(const struct railyard_run *run, size_t index);

int railyard_is_dry_run(const struct railyard_run *run); /* This is also true under --check. */
int railyard_is_at_boot(const struct railyard_run *run);

/* Records why the current callback fails, and returns -1. The callback must return that value: if
 * it returns 0, it succeeds and the reason is discarded. */
int railyard_fail(struct railyard_run *run, const char *format, ...) RAILYARD_PRINTF(2);

/* A subject is the thing that a step acts on, such as one GPU. Failure, undo and reporting are all
 * per subject. NULL stands for the postscript's name. These three functions describe a subject's
 * state, add a warning about it, and mark it as failed. */
void railyard_describe(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);
void railyard_warn(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);
void railyard_fail_subject(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);

/* Adds a step, which is printed as "SUBJECT: ACTION: FROM -> TO". "from" and "to" may be NULL.
 * "data" is passed on to apply and undo, and may be NULL if "size" is 0. All arguments are
 * copied. */
void railyard_plan_add(struct railyard_plan *plan, const char *subject, const char *action,
                       const char *from, const char *to, const void *data, size_t size);

/* These return what railyard_plan_add() was given; "from" and "to" are not swapped in undo. The
 * subject is never NULL. The data is aligned for any type, and is NULL if its size was 0. The
 * results are valid until apply or undo returns. */
const char *railyard_step_subject(const struct railyard_step *step);
const char *railyard_step_action(const struct railyard_step *step);
const char *railyard_step_from(const struct railyard_step *step);
const char *railyard_step_to(const struct railyard_step *step);
const void *railyard_step_data(const struct railyard_step *step);

/* Runs a program without a shell, in the C locale and with the system's PATH. "argv" starts with a
 * name in that PATH or a full path, and ends with NULL. Returns the first 4 MiB of its standard
 * output and error, which stay valid until the next call. Unless the program exits with 0 within
 * "seconds", the result is NULL and the reason is recorded as by railyard_fail(). */
const char *railyard_command(struct railyard_run *run, const char *const *argv, unsigned seconds);

/* Like railyard_command(), but for a program whose exit status is its answer. Returns that status,
 * and sets *output unless "output" is NULL. Returns -1 and records the reason if the program cannot
 * start, is killed or does not end in time. */
int railyard_command_status(struct railyard_run *run, const char *const *argv, unsigned seconds,
                            const char **output);

#undef RAILYARD_PRINTF

#ifdef __cplusplus
}
#endif

#endif
