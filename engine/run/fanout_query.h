/* fanout_query.h - one question to each of many nodes. It is no run, so it leaves no record. */
#pragma once

#include "engine/run/fanout.h"

struct fanout_query {
    size_t count;
    bool uses_shell; /* else the node program */

    /* Calls fanout_start() for that one of "count", unless it cannot be asked. */
    void (*ask)(struct fanout *fanout, void *context, size_t index);
    void *context;

    /* With the context that the node was started with. */
    void (*answered)(void *context, const struct report *report);
};

/* Fails only if no node could be asked. */
int fanout_query_run(const struct settings *settings, const struct fanout_query *query,
                     struct strlist *warnings, struct error *err);
