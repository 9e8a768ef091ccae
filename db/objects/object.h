/* object.h - reads an object's values. A node inherits from its groups and has its expressions
 * evaluated; every other object shows what is stored. */
#pragma once

#include "common/pool.h"
#include "common/strlist.h"
#include "db/objects/names.h"
#include "db/store/rows.h"
#include "db/store/types.h"

struct object {
    struct db *db;
    enum object_type type;
    const char *name;
    struct group_chain *chain; /* NULL unless it is a node */
    struct pool pool;          /* owns what is read from it */
    bool looked_up[TABLE_COUNT];
    const struct row *rows[TABLE_COUNT]; /* its own */
};

/* What one row gives to a value. */
struct value_origin {
    const char *origin_name; /* the object's own name, a group's, or xcatdefaults */
    const char *stored, *text;
    bool evaluated; /* "stored" is an expression, and "text" its result */
    bool no_match;  /* the node's name does not fit the expression's pattern */
    struct value_origin *next;
};

struct value {
    const char *text;  /* NULL: unset */
    const char *fault; /* why an expression gave nothing, or NULL */
    struct field field;
    struct value_origin *sources; /* several if lists add up; NULL if no row has the column set */
};

struct nic_value {
    const char *nic;
    const char *fault;          /* then source.text is the expression as it is stored */
    struct value_origin source; /* its text may be "" */
};

struct nic_values {
    struct nic_value *items;
    size_t count;
};

/* It need not exist. The name must outlive it. After a change to its rows, open it again. */
void object_open(struct object *object, struct db *db, enum object_type type, const char *name);
void object_close(struct object *object);

/* The type's attributes, but for those that no object can have a value for now, as their tables
 * are unused. Valid until it is asked for after a change. */
const struct attributes *attributes_in_use(struct db *db, enum object_type type);

/* One column. Expressions of single NICs stay as they are stored. */
struct value object_field(struct object *object, struct field field);

/* The same, starting from one of its rows in a table that may have several, such as switch. */
struct value object_field_from(struct object *object, struct field field, const struct row *row);

/* Whether it, or one of a node's groups, has an enabled row there. */
bool object_has_row(struct object *object, const struct table *table);

/* As object_field, from the place that applies; a group's members and xcatdefaults are not added.
 */
struct value object_value(struct object *object, const struct attribute *attribute);

/* Parts the value of a NIC attribute and evaluates each part. On failure sets value->fault. */
struct nic_values object_nics(struct object *object, struct value *value);

/* An attribute, or one NIC's part of it if "nic" is given, fully evaluated; or NULL. */
const char *object_text(struct object *object, const struct attribute *attribute, const char *nic);

/* Joins the parts again as NIC!VALUE,NIC!VALUE; NULL if none is set. */
const char *object_join_nics(struct object *object, const struct nic_values *nics);

/* Puts the scripts of xcatdefaults in front of a node's. */
void object_add_defaults(struct object *object, struct value *scripts);

bool attr_column_applies(struct object *object, const struct attr_column *column_ref);

/* The row that a place means for that name, or NULL. */
struct row *attr_column_row(struct db *db, const struct attr_column *column_ref, const char *name);
