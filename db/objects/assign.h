/* assign.h - changes one attribute of one object, in the table that stores that attribute. */
#pragma once

#include "db/objects/object.h"

enum assign_mode { ASSIGN_SET, ASSIGN_ADD, ASSIGN_REMOVE }; /* the last two are chdef -p and -m */

struct attr_assignment {
    const struct attribute *attribute; /* NULL for a key of the site */
    const char *name;                  /* the name as the user typed it */
    const char *nic;                   /* the NIC in a name such as nicips.ib0, or NULL */
    const char *value;                 /* "" unsets */
    unsigned line;                     /* the line in a file, or 0 */
    bool by_default;                   /* it came from a stanza such as default-node */
};

/* Looks up the attribute and validates the value. The strings must outlive the assignment. */
int attr_assignment_make(struct attr_assignment *assignment, enum object_type type,
                         const char *name, const char *value, struct error *err);

bool attr_assignment_is(const struct attr_assignment *assignment, const char *attribute);

struct object_ref {
    struct db *db;
    enum object_type type;
    const char *name;
    enum assign_mode mode;
    bool fresh; /* it is new, so NIC attributes do not start from inherited values */
};

/* Applies one assignment. On failure nothing is changed. It does not set the members of a group. */
int object_assign(const struct object_ref *target, const struct attr_assignment *assignment,
                  struct error *err);

/* Like object_assign(), but for an assignment to one NIC it also applies the later assignments, up
 * to "end", to other NICs of the same attribute. It stops at one that sets the whole attribute.
 * This way the column is rewritten only once. */
int object_assign_nics(const struct object_ref *target, const struct attr_assignment *assignment,
                       const struct attr_assignment *end, struct error *err);
