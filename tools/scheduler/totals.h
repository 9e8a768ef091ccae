/* totals.h - the capacity and usage of one node, or their sums over many nodes, as shown by
 * "railyard resources" and tested by -w. */
#pragma once

#include "engine/scheduler/machines.h"

enum { TOTAL_KINDS = 3 };

extern const struct total_kind {
    const char *resource, *key, *heading;
} total_kinds[TOTAL_KINDS];

/* A number that is not known is -1. If the rails are not known, rails.ports is -1. */
struct totals {
    struct usage {
        int64_t capacity, used, free;
    } usages[TOTAL_KINDS];
    struct rail_count rails;
};

struct totals totals_of(const struct machine *machine);
struct totals totals_add_up(const struct machines *machines, bool only_ready);
size_t totals_count_ready(const struct machines *machines);
