/* postscript.h - the interface that every built-in postscript implements.
 *
 * A built-in is a list of stages. For each stage, the runner observes, plans and applies until the
 * plan is empty, so every change is read back. The runner also handles dry runs, undo and
 * reporting. */
#pragma once

#include "postscripts/runner/context.h"
#include "postscripts/runner/plan.h"

enum { APPLY_DONE, APPLY_NO_EFFECT };
enum { VERIFY_DONE, VERIFY_AGAIN };

/* "state" is the pointer that the built-in's "prepare" set. A stage needs either "observe", "plan"
 * and "apply", or "verify"; the other members may be NULL. */
struct builtin_stage {
    /* Reads the node into the state without writing anything, and returns 0 or -1. It is called
     * before every plan, so it must free what its last call stored. */
    int (*observe)(struct script_ctx *ctx, void *state, struct error *err);

    /* Adds the steps that are needed, without I/O. An empty plan means that the node is as wanted.
     * The runner provides --dry-run and --check from the plan alone. */
    void (*plan)(const void *state, struct plan *plan);

    /* Takes one step, and returns APPLY_DONE or -1. A failure fails the step's resource, and the
     * other resources continue. APPLY_NO_EFFECT means that the step changed nothing and that the
     * next plan will not contain it. */
    int (*apply)(struct script_ctx *ctx, void *state, const struct step *step, struct error *err);

    /* Adds the steps that restore these resources to how the stage found them, without I/O. This is
     * NULL if the stage cannot be undone. */
    void (*plan_undo)(const void *state, const struct strlist *resources, struct plan *plan);

    /* Checks conditions that no step can bring about, such as a link being up, and describes each
     * resource. Returns VERIFY_DONE, -1, or VERIFY_AGAIN to ask for a new plan. It is also called
     * in a dry run, where it must neither wait nor write. */
    int (*verify)(struct script_ctx *ctx, void *state, struct error *err);

    /* Is called after the steps of an undo have succeeded. */
    int (*undone)(struct script_ctx *ctx, void *state, struct error *err);
    /* Returns the reason why an undo would now do harm, or NULL. It must not prevent a rollback by
     * the watchdog. */
    const char *(*undo_obstacle)(const struct script_ctx *ctx, const void *state);
};

/* The node's code for a built-in. Its name, arguments and inputs are in common/wire/builtins.def.
 */
struct postscript {
    /* Reads ctx->arguments and the variables, and sets *state. "release" is called to free the
     * state even if this fails. */
    int (*prepare)(struct script_ctx *ctx, void **state, struct error *err);
    void (*release)(void *state);
    const struct builtin_stage *const *stages; /* The list ends with NULL. */
};

#define BUILTIN(name, ...) extern const struct postscript postscript_##name;
#include "common/wire/builtins.def"
#undef BUILTIN

/* Runs the built-in in this process, prints its progress, and fills a FINISH event. */
void postscript_execute(const struct postscript *postscript, struct script_ctx *ctx,
                        struct event *finish);
