/* describe.h - an object as lsdef shows it: ATTRIBUTE=VALUE, sorted, with a line for each NIC. */
#pragma once

#include "common/buffer.h"
#include "db/objects/object.h"

struct attr_line {
    const char *attribute;
    const char *nic;  /* or NULL */
    const char *text; /* NULL: asked for, but unset */
    struct field field;
    const struct value_origin *sources; /* may be NULL */
};

/* Its texts belong to the object. All zero is empty; free "items". */
struct attr_lines {
    struct attr_line *items;
    size_t count;
};

struct wanted_attribute {
    const char *name;
    const struct attribute *attribute; /* NULL for a key of the site */
    bool whole;
    struct strlist nics; /* unless it is wanted whole */
};

/* All zero asks for everything that is set. */
struct view {
    struct wanted_attribute *items;
    size_t count;
    bool only_nics;
    bool with_defaults; /* xcatdefaults in front of a node's scripts */
};

/* Asks for NAME or NAME.NIC. The text must outlive the view. */
int view_add(struct view *view, enum object_type type, const char *text, struct error *err);
void view_free(struct view *view);

/* Appends to *entries. A value that cannot be evaluated is warned of and left out. */
void object_describe(struct object *object, const struct view *view, struct attr_lines *entries);

/* Appends ATTRIBUTE or ATTRIBUTE.NIC. */
void attr_line_add_name(struct buffer *out, const struct attr_line *entry);
