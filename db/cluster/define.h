/* define.h - creates or changes many objects at once, for mkdef and chdef. */
#pragma once

#include "db/objects/assign.h"

struct attr_assignments {
    struct attr_assignment *items;
    size_t count;
};

struct definition {
    enum object_type type;
    const char *name;
    unsigned line;
    struct attr_assignments assignments; /* several definitions may share them */

    /* Set by definitions_apply. */
    bool made, skipped;
    const char *old_groups;
};

/* A list of definitions. A zeroed struct is an empty list. */
struct definitions {
    struct definition *items;
    size_t count;
    const char *file; /* the file that they came from, or NULL for the command line */
    struct pool pool; /* owns the names and assignments */
};

enum define_mode {
    DEFINE_NEW,     /* an object that exists is skipped, with a warning */
    DEFINE_REPLACE, /* it is cleared first, except for its run status */
    DEFINE_CHANGE,
};

/* Applies the definitions to the rows in memory. Anything invalid is reported with db_fault() and
 * skipped, and the rest is applied. */
void definitions_apply(struct db *db, struct definitions *definitions, enum define_mode mode,
                       enum assign_mode how);

void definitions_free(struct definitions *definitions);
