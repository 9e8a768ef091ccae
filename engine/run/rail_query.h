/* rail_query.h - asks nodes over SSH for the present state of their rails.
 *
 * The built-in railinfo does not wait for the node's lock, which a boot may be holding. No run is
 * recorded. */
#pragma once

#include "engine/rails/rail_tracker.h"
#include "engine/settings.h"

struct rail_query {
    const struct strlist *nodes;  /* sorted */
    struct rail_tracker *tracker; /* It collects the answers. */
    struct strlist *warnings;
    /* This may be NULL. "rails" is NULL if the node has reported none. */
    void (*answered)(void *context, const struct report *report, const struct rail_records *rails);
    void *context;
};

int rail_query_run(const struct settings *settings, const struct rail_query *query,
                   struct error *err);
