/* totals.h - the numbers that are shown and compared, of one node or of many. */
#pragma once

#include "engine/scheduler/machines.h"

enum { TOTAL_KINDS = 3 };

extern const struct total_kind {
    const char *resource, *key, *heading;
} total_kinds[TOTAL_KINDS];

/* -1 where a number is not known; for the rails, "ports" tells that. */
struct totals {
    struct usage {
        int64_t capacity, used, free;
    } usages[TOTAL_KINDS];
    struct rail_count rails;
};

struct totals totals_of(const struct machine *machine);
struct totals totals_add_up(const struct machines *machines, bool only_ready);
size_t totals_count_ready(const struct machines *machines);
