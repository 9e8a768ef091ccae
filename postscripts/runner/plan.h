/* plan.h - the list of steps that take a node from its present state to the wanted one.
 *
 * An empty plan means that nothing needs to change. A dry run prints the plan without applying
 * it. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

struct step {
    char *resource; /* The step acts on this, such as a NIC. Failure and undo are per resource. */
    char *action;   /* This is a phrase such as "set MTU". */
    char *from;     /* "from" and "to" may each be NULL. */
    char *to;
    char *disrupts; /* This says what the step would interrupt, or is NULL. */
    /* This says why the step must not be taken, or is NULL. A refusal fails the resource before any
     * of its steps is taken. */
    char *refusal;
    bool risky;    /* The step could cut the node off, so it is taken under the watchdog. */
    bool relabels; /* The step is the runner's own; see relabel.h. */
    void *change;  /* This is the stage's own data for the step, in one block of memory. */
};

/* A plan owns everything that its steps point to. A zeroed struct is an empty plan. */
struct plan {
    struct step *items;
    size_t count;
};

/* Adds a step with copies of the arguments, and returns it. The result is valid until the next step
 * is added. */
struct step *plan_add(struct plan *plan, const char *resource, const char *action, const char *from,
                      const char *to, const void *change, size_t change_size);
void plan_free(struct plan *plan);

/* Returns the step as text, such as "set MTU: 2044 -> 1500". The caller frees the result. */
char *step_text(const struct step *step) NEVER_NULL;
