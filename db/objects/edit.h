/* edit.h - changes values by table and column, for nodech, nodeadd and nodegrpch. */
#pragma once

#include "db/objects/object.h"

enum column_edit_kind {
    EDIT_SET,     /* = or =@ */
    EDIT_PREPEND, /* ,= */
    EDIT_REMOVE,  /* ^= */
};

struct column_edit {
    struct field field;
    enum column_edit_kind kind;
    const char *value; /* points into the text that was parsed */
};

/* Parses TABLE.COLUMN=VALUE, or the same with one of the other operators above. */
int column_edit_parse(const char *text, struct column_edit *edit, struct error *err);

/* Applies an edit to a node. Setting "" also hides the value that the node would inherit from its
 * groups. */
void column_edit_node(struct db *db, const char *name, const struct column_edit *edit);

/* Applies an edit to a group, and clears the column in its members' rows so that they all inherit
 * the group's value. */
int column_edit_group(struct db *db, const char *name, const struct column_edit *edit,
                      struct error *err);
