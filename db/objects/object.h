/* object.h - reads the values of an object. A node inherits values from its groups, and its
 * expressions are evaluated. Every other type of object shows what is stored. */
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
    struct pool pool;          /* owns the values that are read from the object */
    bool looked_up[TABLE_COUNT];
    const struct row *rows[TABLE_COUNT]; /* the object's own row in each table */
};

/* The part of a value that comes from one row. */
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

    /* Several if lists are combined; NULL if no row sets the column. */
    struct value_origin *sources;
};

struct nic_value {
    const char *nic;
    const char *fault;          /* if set, source.text is the stored expression */
    struct value_origin source; /* its text may be "" */
};

struct nic_values {
    struct nic_value *items;
    size_t count;
};

/* Opens an object, which need not exist. The name must outlive it. After a change to its rows, open
 * it again. */
void object_open(struct object *object, struct db *db, enum object_type type, const char *name);
void object_close(struct object *object);

/* Returns the type's attributes, without those whose tables have never had a row. The result is
 * valid until this is called again after a change. */
const struct attributes *attributes_in_use(struct db *db, enum object_type type);

/* Reads one column. The expressions of individual NICs are not evaluated. */
struct value object_field(struct object *object, struct field field);

/* Like object_field(), but starts from a given row, for a table such as switch in which an object
 * may have several. */
struct value object_field_from(struct object *object, struct field field, const struct row *row);

/* True if the object, or one of a node's groups, has an enabled row in the table. */
bool object_has_row(struct object *object, const struct table *table);

/* Reads an attribute from whichever of its columns applies to the object. It adds neither a group's
 * members nor the scripts of xcatdefaults. */
struct value object_value(struct object *object, const struct attribute *attribute);

/* Splits the value of a NIC attribute by NIC, and evaluates each part. On failure it sets
 * value->fault. */
struct nic_values object_nics(struct object *object, struct value *value);

/* Returns the fully evaluated value of an attribute, or of one NIC if "nic" is not NULL. Returns
 * NULL if there is no value. */
const char *object_text(struct object *object, const struct attribute *attribute, const char *nic);

/* Joins the parts again as NIC!VALUE,NIC!VALUE. Returns NULL if none is set. */
const char *object_join_nics(struct object *object, const struct nic_values *nics);

/* Puts the scripts of xcatdefaults in front of a node's. */
void object_add_defaults(struct object *object, struct value *scripts);

bool attr_column_applies(struct object *object, const struct attr_column *column_ref);

/* Returns the row that stores this column of an attribute for the named object, or NULL. */
struct row *attr_column_row(struct db *db, const struct attr_column *column_ref, const char *name);
