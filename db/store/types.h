/* types.h - the types of objects, their attributes, and the columns that store those attributes. */
#pragma once

#include <stddef.h>

#include "db/store/schema.h"

#define SITE_NAME "clustersite"
#define DEFAULTS_NAME "xcatdefaults" /* the row of postscripts that every node runs first */

enum object_type {
    TYPE_NODE,
    TYPE_GROUP,
    TYPE_NETWORK,
    TYPE_ROUTE,
    TYPE_SITE,
    TYPE_OSIMAGE,
    /* From here on, an object is one row of a table, and its attributes are the columns. */
    TYPE_AUDITLOG,
    TYPE_BOOTTARGET,
    TYPE_EVENTLOG,
    TYPE_FIRMWARE,
    TYPE_KIT,
    TYPE_KITCOMPONENT,
    TYPE_KITREPO,
    TYPE_MONITORING,
    TYPE_NOTIFICATION,
    TYPE_OSDISTRO,
    TYPE_OSDISTROUPDATE,
    TYPE_PDU,
    TYPE_POLICY,
    TYPE_RACK,
    TYPE_TASKSTATE,
    TYPE_ZONE,
    TYPE_ZVMIVP,
};
enum { TYPE_COUNT = TYPE_ZVMIVP + 1 };

/* Says which column stores an attribute. An attribute may have several such entries. Each list is
 * sorted by name and ends with NULL. */
struct attribute_spec {
    const char *name, *table, *column;

    /* This column applies only if the attribute "only_if" has one of the words in "is_one_of". */
    const char *only_if, *is_one_of;
    const char *username; /* if set, use the row with this user name */
};

extern const struct attribute_spec node_specs[], group_specs[], inherited_specs[], network_specs[],
    route_specs[], osimage_specs[];

struct attr_column {
    const struct attribute_spec *spec;
    struct field field;
    const struct attribute *condition; /* or NULL */
};

struct attribute {
    const char *name;
    bool per_nic;
    bool scripts; /* a list of scripts, run after those of xcatdefaults */
    struct {
        struct attr_column *items;
        size_t count;
    } columns;
};

/* A type's attributes, sorted by name. The list for the site is empty, because any key is a valid
 * attribute there. */
struct attributes {
    struct attribute *items;
    size_t count;
};

const char *type_name(enum object_type type);

/* True if an object of this type is just one row of its table. */
bool type_is_row(enum object_type type);

/* Looks up a type by name. */
int type_find(const char *name, enum object_type *type, struct error *err);

/* Returns the type's main table, which has a row for each object. A group may exist without such a
 * row. */
const struct table *type_table(enum object_type type);

/* True if the rows in this table that have an object's name belong to that object. */
bool type_owns_table(enum object_type type, const struct table *table);

const struct attributes *type_attributes(enum object_type type);

/* Looks up an attribute that the user typed, as NAME or NAME.NIC. *nic points at NIC within the
 * text, or is NULL. */
const struct attribute *attribute_find(enum object_type type, const char *text, const char **nic,
                                       struct error *err);

/* Looks up an attribute whose name is written in the source code. It aborts if there is none. */
const struct attribute *attribute_named(enum object_type type, const char *name)
    __attribute__((returns_nonnull));

/* Like field_find(), but accepts only tables of nodes. If the text is the name of an attribute, the
 * error suggests its column. */
int node_field_find(const char *text, struct field *field, struct error *err);
