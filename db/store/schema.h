/* schema.h - xCAT's tables, and after them Railyard's own tables of state (state.h). The first
 * column of each names the row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define VALUE_CONTINUED "+=NEXTRECORD" /* at the end of a value: the next group's follows it */

enum { TABLE_COUNT = 73, STATE_TABLE_COUNT = 5, MOST_COLUMNS = 32 };
enum { ALL_TABLE_COUNT = TABLE_COUNT + STATE_TABLE_COUNT };

enum row_naming {
    BY_KEY,
    BY_NODE, /* a row is a node's or a group's, and a value may be an expression */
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
    int index; /* for table_at; xCAT's come first, in the order of their names */
    int column_count;
    const char *columns[MOST_COLUMNS];
    uint32_t keys;      /* a bit for each column that tells rows apart; the first always does */
    int disable;        /* the column of that name; a table of state has none */
    bool name_is_label; /* networks: the other keys alone must differ, and the name may be unset */
};

struct field {
    const struct table *table;
    int column;
};

/* Columns that are read very often. */
enum { NODELIST_GROUPS = 1, SITE_VALUE = 1, NETWORKS_NET = 1, NETWORKS_MASK = 2 };

const struct table *table_at(int index);
bool table_is_state(const struct table *table);

/* For what users type; the error says what they may have meant. */
const struct table *table_find(const char *name, struct error *err);
int column_find(const struct table *table, const char *name, struct error *err);

/* For names in the database, which include the tables of state. NULL for an unknown one. */
const struct table *table_stored_as(const char *name);

/* TABLE.COLUMN, or one of xCAT's short names: groups, tags and mgt. */
int field_find(const char *text, struct field *field, struct error *err);

/* For names in the program's own text, which must exist. */
const struct table *table_named(const char *name) __attribute__((returns_nonnull));
struct field field_named(const char *table, const char *column);

int column_index(const struct table *table, const char *name); /* or -1 */
bool column_is_key(const struct table *table, int column);

const char *field_name(struct field field); /* of the column */
bool field_is(struct field field, const char *table, const char *column);

/* It holds NIC!VALUE,NIC!VALUE. */
bool field_is_per_nic(struct field field);

/* Runs write it; history leaves it out. */
bool field_is_run_status(struct field field);

/* Whether two rows' cells name the same row. */
bool table_same_keys(const struct table *table, const char *const *a, const char *const *b);
