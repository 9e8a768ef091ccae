/* schema.h - describes the tables and their columns: first xCAT's tables, then Railyard's own state
 * tables (see state.h). The first column of each table holds the name of the row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* At the end of a value, it appends the next group's value. */
#define VALUE_CONTINUED "+=NEXTRECORD"

enum { TABLE_COUNT = 73, STATE_TABLE_COUNT = 13, MOST_COLUMNS = 32 };
enum { ALL_TABLE_COUNT = TABLE_COUNT + STATE_TABLE_COUNT };

enum row_naming {
    BY_KEY,
    BY_NODE, /* rows belong to nodes or groups, and values may be expressions */
};

struct table_spec {
    const char *name;
    enum row_naming naming;
    const char *keys, *columns;
};

extern const struct table_spec table_specs[ALL_TABLE_COUNT];

struct table {
    const char *name;
    enum row_naming naming;
    int index; /* for table_at(); xCAT's tables come first, sorted by name */
    int column_count;
    const char *columns[MOST_COLUMNS];
    uint32_t keys; /* a bit for each key column; the first column always is one */
    int disable;   /* the index of the column "disable"; state tables have none */
    /* True for networks, where the other keys must be unique without the name, and the name may be
     * unset. */
    bool name_is_label;
};

struct field {
    const struct table *table;
    int column;
};

/* Columns that are read very often. */
enum { NODELIST_GROUPS = 1, SITE_VALUE = 1, NETWORKS_NET = 1, NETWORKS_MASK = 2 };

const struct table *table_at(int index);
bool table_is_state(const struct table *table);

/* These look up a name that the user typed. The error suggests a similar name. */
const struct table *table_find(const char *name, struct error *err);
int column_find(const struct table *table, const char *name, struct error *err);

/* Looks up a table name found in the database, which may be a state table. Returns NULL if it is
 * unknown. */
const struct table *table_stored_as(const char *name);

/* Parses TABLE.COLUMN, or one of xCAT's short names: groups, tags and mgt. */
int field_find(const char *text, struct field *field, struct error *err);

/* These look up a name that is written in the source code. They abort if it does not exist. */
const struct table *table_named(const char *name) __attribute__((returns_nonnull));
struct field field_named(const char *table, const char *column);

int column_index(const struct table *table, const char *name); /* or -1 */
bool column_is_key(const struct table *table, int column);

const char *field_name(struct field field); /* the name of the column */
bool field_is(struct field field, const char *table, const char *column);

/* True if the column holds a value per NIC, as NIC!VALUE,NIC!VALUE. */
bool field_is_per_nic(struct field field);

/* True for the status columns that runs write. History does not record changes to them. */
bool field_is_run_status(struct field field);

/* True if two sets of cells have the same keys. */
bool table_same_keys(const struct table *table, const char *const *a, const char *const *b);
