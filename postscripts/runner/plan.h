/* plan.h - the steps from what a node is to what it should be. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

struct step {
    char *resource; /* what the step is for, such as a NIC: the unit of failure and of undo */
    char *action;   /* "set MTU" */
    char *from;     /* either may be NULL */
    char *to;
    char *disrupts; /* what it would interrupt, or NULL */
    char *refusal;  /* why it must not be taken, or NULL; that fails its subject untouched */
    bool risky;     /* it could cut the node off, so it is taken under the watchdog */
    void *change;   /* the stage's own description: one block of memory */
};

/* It owns all that its steps point to. All zero is empty. */
struct plan {
    struct step *items;
    size_t count;
};

/* Copies its arguments. The result is valid until the next step is added. */
struct step *plan_add(struct plan *plan, const char *resource, const char *action, const char *from,
                      const char *to, const void *change, size_t change_size);
void plan_free(struct plan *plan);

/* "set MTU: 2044 -> 1500". The caller frees it. */
char *step_text(const struct step *step) NEVER_NULL;
