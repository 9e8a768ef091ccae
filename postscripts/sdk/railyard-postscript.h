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

/* Set the members by name: later releases add optional ones at the end. "state" is what was given
 * to railyard_main(). A function that returns int returns 0, or railyard_fail(). */
struct railyard_postscript {
    const char *name;
    const char *usage; /* optional: its arguments, for --help. Without it, any is refused. */

    /* Reads the node into *state, and changes nothing. A failure ends the run. */
    int (*observe)(struct railyard_run *run, void *state);

    /* Adds the steps from what was observed to what is wanted, without I/O. */
    void (*plan)(struct railyard_plan *plan, const void *state);

    /* Takes one step, whole or not at all. A failure fails the step's subject; the others go on. */
    int (*apply)(struct railyard_run *run, void *state, const struct railyard_step *step);

    /* Optional. Takes back a step that was applied, when its subject has failed; the last first. */
    int (*undo)(struct railyard_run *run, void *state, const struct railyard_step *step);

    /* Optional. Judges what steps cannot bring about, and changes nothing. */
    int (*verify)(struct railyard_run *run, void *state);
};

/* Call it once, from main, and return its result. */
#define railyard_main(postscript, state, argc, argv)                                               \
    railyard_main_sized(postscript, sizeof(struct railyard_postscript), state, argc, argv)
int railyard_main_sized(const struct railyard_postscript *postscript, size_t size, void *state,
                        int argc, char **argv);

/* From 0, without --dry-run and --check; NULL after the last. xCAT's variables are in getenv(). */
const char *railyard_argument(const struct railyard_run *run, size_t index);

int railyard_is_dry_run(const struct railyard_run *run); /* also under --check */
int railyard_is_at_boot(const struct railyard_run *run);

/* Records why the function that is at work fails, and returns -1. It is that function's own result
 * which fails it: with 0 the cause is forgotten. */
int railyard_fail(struct railyard_run *run, const char *format, ...) RAILYARD_PRINTF(2);

/* A subject is what a step is for, such as one GPU: the unit of failure, of undo and of the
 * report; NULL stands for the postscript's name. These three give its state in words, warn about
 * it, and fail it. */
void railyard_describe(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);
void railyard_warn(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);
void railyard_fail_subject(struct railyard_run *run, const char *subject, const char *format, ...)
    RAILYARD_PRINTF(3);

/* Adds a step, which is printed as "RESOURCE: ACTION: FROM -> TO". "from" and "to" may be NULL.
 * "data" is for apply and undo, and may be NULL if "size" is 0. Everything is copied. */
void railyard_plan_add(struct railyard_plan *plan, const char *subject, const char *action,
                       const char *from, const char *to, const void *data, size_t size);

/* What railyard_plan_add() was given, in undo too: "from" and "to" are not swapped there. The
 * subject is never NULL. The data is aligned for any type, and NULL if its size was 0. The results
 * live until apply or undo returns. */
const char *railyard_step_subject(const struct railyard_step *step);
const char *railyard_step_action(const struct railyard_step *step);
const char *railyard_step_from(const struct railyard_step *step);
const char *railyard_step_to(const struct railyard_step *step);
const void *railyard_step_data(const struct railyard_step *step);

/* Runs a program without a shell, in the C locale and with the system's PATH. "argv" starts with a
 * name in that PATH or a full path, and ends with NULL. Returns the first 4 MiB that it printed on
 * both streams, which live until the next call. Unless it exits with 0 within the time, the result
 * is NULL and the cause is recorded as by railyard_fail(). */
const char *railyard_command(struct railyard_run *run, const char *const *argv, unsigned seconds);

/* The same, for a program that answers by its exit status. Returns that, and sets *output unless
 * "output" is NULL. It is -1, with the cause recorded, if the program does not start or end. */
int railyard_command_status(struct railyard_run *run, const char *const *argv, unsigned seconds,
                            const char **output);

#undef RAILYARD_PRINTF

#ifdef __cplusplus
}
#endif

#endif
