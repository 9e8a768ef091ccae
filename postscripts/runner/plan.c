#include "postscripts/runner/plan.h"

#include <string.h>

struct step *plan_add(struct plan *plan, const char *resource, const char *action, const char *from,
                      const char *to, const void *change, size_t change_size)
{
    struct step *step = APPEND(plan);

    step->resource = xstrdup(resource);
    step->action = xstrdup(action);
    step->from = from ? xstrdup(from) : NULL;
    step->to = to ? xstrdup(to) : NULL;
    step->change = xmalloc(change_size);
    if (change_size)
        memcpy(step->change, change, change_size);
    return step;
}

void plan_free(struct plan *plan)
{
    FOR_EACH (step, plan) {
        free(step->resource);
        free(step->action);
        free(step->from);
        free(step->to);
        free(step->disrupts);
        free(step->refusal);
        free(step->change);
    }
    free(plan->items);
    *plan = (struct plan){ 0 };
}

char *step_text(const struct step *step)
{
    if (step->from && step->to)
        return xasprintf("%s: %s -> %s", step->action, step->from, step->to);
    if (step->from || step->to)
        return xasprintf("%s %s", step->action, step->from ? step->from : step->to);
    return xstrdup(step->action);
}
