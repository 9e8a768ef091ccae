/* root_step.h - runs the long steps of making a root, and tells the command how far they have come.
 */
#pragma once

#include "engine/image/contain.h"

/* The command provides these, since the engine prints nothing. */
struct step_observer {
    void (*begin)(struct step_observer *observer, const char *step);
    /* This is called several times a second during a step that prints nothing itself. "fraction"
     * runs from 0 to 1, or is negative if it is not known. */
    void (*advance)(struct step_observer *observer, double fraction);
    void (*warn)(struct step_observer *observer, const char *text);
    /* Once this returns true, the running step is stopped and fails with FAIL_INTERRUPTED. */
    bool (*is_interrupted)(struct step_observer *observer);
};

void root_step_begin(struct step_observer *observer, const char *format, ...) PRINTF_LIKE(2, 3);
void root_step_warn(struct step_observer *observer, const char *format, ...) PRINTF_LIKE(2, 3);
int root_step_check_interrupt(struct step_observer *observer, struct error *err);

struct step_program {
    const char *const *argv;
    const char *name; /* what messages call it, or NULL for argv[0] */
    struct containment where;
    const struct pairs *variables;
    /* If this is not 0, it is the standard input, and its offset shows the progress. */
    int input;
    /* The program shows its own progress, on our standard error. Otherwise its last line of output
     * becomes the error message. */
    bool is_talkative;
    bool is_interactive; /* It also reads our standard input, and has no time limit. */
};

/* Runs the program, contained, and fails unless it exits with 0 within six hours. */
int root_step_run(struct step_observer *observer, const struct step_program *program,
                  struct error *err);

/* Fails unless this host has the program, and then names the package, which has the same name in
 * Debian and Red Hat. */
int root_step_require_program(const char *name, struct error *err);

/* Has railyard-extract unpack the file into "dir". "kind" is "root", "layer" or "media". */
int root_step_extract(struct step_observer *observer, const char *kind, const char *file,
                      const char *dir, struct error *err);

/* Copies what is on one file system below "from" into the directory "to", with all attributes. */
int root_step_copy_tree(struct step_observer *observer, const char *from, const char *to,
                        struct error *err);
