/* assign.h - changes one attribute of one object, in the table where it belongs. */
#pragma once

#include "db/objects/object.h"

enum assign_mode { ASSIGN_SET, ASSIGN_ADD, ASSIGN_REMOVE }; /* the last two: chdef -p and -m */

struct attr_assignment {
    const struct attribute *attribute; /* NULL for a key of the site */
    const char *name;                  /* as typed */
    const char *nic;                   /* or NULL */
    const char *value;                 /* "" unsets */
    unsigned line;                     /* in a file, or 0 */
    bool by_default;                   /* from a stanza such as default-node */
};

/* Finds the attribute and validates the value. The texts must outlive the assignment. */
int attr_assignment_make(struct attr_assignment *assignment, enum object_type type,
                         const char *name, const char *value, struct error *err);

bool attr_assignment_is(const struct attr_assignment *assignment, const char *attribute);

struct object_ref {
    struct db *db;
    enum object_type type;
    const char *name;
    enum assign_mode mode;
    bool fresh; /* just made, so its NIC attributes do not start from its groups' */
};

/* A failure changes nothing. A group's members are not set here. */
int object_assign(const struct object_ref *target, const struct attr_assignment *assignment,
                  struct error *err);

/* The same for an assignment to one NIC together with the later ones, before "end", to NICs of the
 * same attribute; up to one that sets the whole attribute. The column is rewritten only once. */
int object_assign_nics(const struct object_ref *target, const struct attr_assignment *assignment,
                       const struct attr_assignment *end, struct error *err);
