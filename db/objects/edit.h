/* edit.h - changes by table and column, as nodech, nodeadd and nodegrpch make them. */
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

/* TABLE.COLUMN=VALUE and the like. */
int column_edit_parse(const char *text, struct column_edit *edit, struct error *err);

/* Setting "" hides the value of the node's groups. */
void column_edit_node(struct db *db, const char *name, const struct column_edit *edit);

/* Also blanks the column in the rows of its members, so that they all follow the group. */
int column_edit_group(struct db *db, const char *name, const struct column_edit *edit,
                      struct error *err);
