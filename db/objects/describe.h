/* describe.h - lists an object's attributes as lsdef shows them: sorted by name, with a separate
 * line for each NIC. */
#pragma once

#include "common/buffer.h"
#include "db/objects/object.h"

struct attr_line {
    const char *attribute;
    const char *nic;  /* or NULL */
    const char *text; /* NULL if it was requested but is unset */
    struct field field;
    const struct value_origin *sources; /* may be NULL */
};

/* A list of lines, whose strings are valid until the object is closed. A zeroed struct is an empty
 * list; free "items" when done. */
struct attr_lines {
    struct attr_line *items;
    size_t count;
};

struct wanted_attribute {
    const char *name;
    const struct attribute *attribute; /* NULL for a key of the site */
    bool whole;
    struct strlist nics; /* the requested NICs, if "whole" is false */
};

/* The attributes to show. A zeroed struct requests every attribute that is set. */
struct view {
    struct wanted_attribute *items;
    size_t count;
    bool only_nics;
    bool with_defaults; /* show the scripts of xcatdefaults before a node's own */
};

/* Requests the attribute NAME or NAME.NIC. The string must outlive the view. */
int view_add(struct view *view, enum object_type type, const char *text, struct error *err);
void view_free(struct view *view);

/* Appends the object's lines to *entries. A value that cannot be evaluated causes a warning and is
 * left out. */
void object_describe(struct object *object, const struct view *view, struct attr_lines *entries);

/* Appends ATTRIBUTE or ATTRIBUTE.NIC. */
void attr_line_add_name(struct buffer *out, const struct attr_line *entry);
