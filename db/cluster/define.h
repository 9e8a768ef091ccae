/* define.h - makes or changes many objects at once, as mkdef and chdef do. */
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

/* All zero is empty. */
struct definitions {
    struct definition *items;
    size_t count;
    const char *file; /* NULL: the command line */
    struct pool pool; /* for names and assignments */
};

enum define_mode {
    DEFINE_NEW,     /* an object that exists is skipped, with a warning */
    DEFINE_REPLACE, /* it loses all that is not given, but for its run status */
    DEFINE_CHANGE,
};

/* What it refuses is noted with db_fault and left out; the rest is applied. */
void definitions_apply(struct db *db, struct definitions *definitions, enum define_mode mode,
                       enum assign_mode how);

void definitions_free(struct definitions *definitions);
