/* postscript.h - what a built-in postscript is.
 *
 * A built-in is a list of stages. For each, the runner observes, plans and applies until the plan
 * is empty, so every change is read back. Dry run, undo and reporting are the runner's work. */
#pragma once

#include "postscripts/runner/context.h"
#include "postscripts/runner/plan.h"

enum { APPLY_DONE, APPLY_NO_EFFECT };
enum { VERIFY_DONE, VERIFY_AGAIN };

/* "state" is what the built-in's "prepare" made. A stage may have only the first three, or only
 * "verify". */
struct builtin_stage {
    int (*observe)(struct script_ctx *ctx, void *state, struct error *err);

    /* No I/O. An empty plan means "as wanted". */
    void (*plan)(const void *state, struct plan *plan);

    /* A failure fails the step's subject, and the other subjects go on. APPLY_NO_EFFECT is for a
     * step that the node declined and that the next plan will do without. */
    int (*apply)(struct script_ctx *ctx, void *state, const struct step *step, struct error *err);

    /* No I/O: the steps back to how the stage found these subjects. NULL if there is no way back.
     */
    void (*plan_undo)(const void *state, const struct strlist *resources, struct plan *plan);

    /* Judges what steps cannot bring about, such as a link, and describes each subject. Also
     * called in a dry run, where it must neither wait nor write. VERIFY_AGAIN asks for a new plan.
     */
    int (*verify)(struct script_ctx *ctx, void *state, struct error *err);

    /* After an undo; may be NULL. */
    int (*undone)(struct script_ctx *ctx, void *state, struct error *err);
    /* Why an undo would now do harm, or NULL; may be NULL. It must not hold up a roll-back. */
    const char *(*undo_obstacle)(const struct script_ctx *ctx, const void *state);
};

/* The node's code for a built-in. Its name, arguments and inputs are in common/wire/builtins.def.
 */
struct postscript {
    /* Reads ctx->arguments and the variables. "release" is called even if it fails. */
    int (*prepare)(struct script_ctx *ctx, void **state, struct error *err);
    void (*release)(void *state);
    const struct builtin_stage *const *stages; /* ends with NULL */
};

#define BUILTIN(name, ...) extern const struct postscript postscript_##name;
#include "common/wire/builtins.def"
#undef BUILTIN

/* Runs it in this process, prints as it goes, and fills a FINISH event. */
void postscript_execute(const struct postscript *postscript, struct script_ctx *ctx,
                        struct event *finish);
