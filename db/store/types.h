/* types.h - the types of objects, and their attributes. */
#pragma once

#include <stddef.h>

#include "db/store/schema.h"

#define SITE_NAME "clustersite"
#define DEFAULTS_NAME "xcatdefaults" /* the row of postscripts that every node runs first */

enum object_type { TYPE_NODE, TYPE_GROUP, TYPE_NETWORK, TYPE_ROUTE, TYPE_SITE, TYPE_OSIMAGE };
enum { TYPE_COUNT = TYPE_OSIMAGE + 1 };

/* Each list is sorted by name and ends with NULL. An attribute may have several places. */
struct attribute_spec {
    const char *name, *table, *column;
    const char *only_if, *is_one_of; /* the place applies if that attribute has one of the words */
    const char *username;            /* the second key of the row */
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
    bool scripts; /* a list that follows xcatdefaults */
    struct {
        struct attr_column *items;
        size_t count;
    } columns;
};

/* Sorted by name. The site has none: any key is an attribute of it. */
struct attributes {
    struct attribute *items;
    size_t count;
};

const char *type_name(enum object_type type);

/* ERR_REFUSED for a type that xCAT has and Railyard has not; else ERR_NOT_FOUND. */
int type_find(const char *name, enum object_type *type, struct error *err);

/* The table with a row for each object. A group may lack one. */
const struct table *type_table(enum object_type type);

/* Whether the table's rows of an object's name belong to the object. */
bool type_owns_table(enum object_type type, const struct table *table);

const struct attributes *type_attributes(enum object_type type);

/* For what users type: NAME, or NAME.NIC, for which *nic points into the text; else it is NULL. */
const struct attribute *attribute_find(enum object_type type, const char *text, const char **nic,
                                       struct error *err);

/* For a name in the program's own text, which must exist. */
const struct attribute *attribute_named(enum object_type type, const char *name)
    __attribute__((returns_nonnull));

/* As field_find, in a table of nodes. For an attribute's name, the error gives its column. */
int node_field_find(const char *text, struct field *field, struct error *err);
