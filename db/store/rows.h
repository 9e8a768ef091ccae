/* rows.h - the tables' rows, in memory. They are read by name at first, and a table at a time
 * once many were asked for. Rows and their texts live as long as the handle. */
#pragma once

#include "db/store/db.h"
#include "db/store/schema.h"

/* One state of a row. */
struct row_state {
    const char **cells; /* NULL: the row does not exist. An unset cell is NULL, never "". */
    int64_t order;      /* its place in the table; no other row ever has the same */
};

struct row {
    const struct table *table;
    struct row_state now;
    struct row_state before;     /* as in the file; the same cells until the row is touched */
    struct row *next, *previous; /* of the same name */
    bool touched;
};

struct rows {
    struct row **items;
    size_t count;
};

/* All rows that exist, disabled ones too, in the order of their making. It is valid until the
 * table is asked for again after a change. */
const struct rows *db_rows(struct db *db, const struct table *table);

/* Into the order of their table. */
void rows_sort(struct rows *rows);

/* True if it never had a row; cheap. */
bool db_table_is_unused(const struct db *db, const struct table *table);

/* It grows whenever a table stops being unused. */
unsigned db_tables_begun(const struct db *db);

/* The first of that name, disabled or not, or NULL; then the others. */
struct row *db_row(struct db *db, const struct table *table, const char *name);
struct row *row_next(const struct row *row);

/* A row other than "own", which may be NULL, whose keys are those in "cells"; or NULL. */
struct row *db_row_with_keys(struct db *db, const struct table *table, const char *const *cells,
                             const struct row *own);

/* The same for a network's net and mask, under whatever name. */
const struct row *network_duplicate(struct db *db, const struct row *own, const char *net,
                                    const char *mask);

/* Where the rows of a name start, now and after any change; for row_first_enabled. */
struct row *const *db_row_anchor(struct db *db, const struct table *table, const char *name);
struct row *row_first_enabled(struct row *row);

struct row *db_enabled_row(struct db *db, const struct table *table, const char *name);
bool row_is_disabled(const struct row *row);
const char *row_name(const struct row *row); /* "" if it has none */
const char *row_cell(const struct row *row, const char *column);

/* A new row with only its name. One that was removed by this change comes back in its place. */
struct row *db_row_add(struct db *db, const struct table *table, const char *name);
struct row *db_row_or_new(struct db *db, const struct table *table, const char *name);

/* The same with all cells; only a row with the same keys comes back. */
struct row *db_row_add_cells(struct db *db, const struct table *table, const char *const *cells);

/* Copies the value; NULL or "" unsets. */
void db_row_set(struct db *db, struct row *row, int column, const char *value);
void db_row_remove(struct db *db, struct row *row);

/* Gives it a place that it had before, or with 0 the last place. */
void db_row_move(struct db *db, struct row *row, int64_t order);

/* The rows that were touched, whether or not they differ now. */
const struct rows *db_touched_rows(const struct db *db);

/* A node that the pending change adds ("old" is NULL), removes ("new" is NULL) or renames. */
struct node_moves {
    struct node_move {
        const char *old, *new;
    } * items;
    size_t count;
};

/* The caller frees "items". */
void db_node_moves(struct db *db, struct node_moves *moves);

const char *state_cell(const struct row_state *state, int column); /* NULL if there is no row */
bool row_cell_changed(const struct row *row, int column);

/* One entry for each change to a row of nodelist, oldest first, so that an index can catch up. */
struct node_edits {
    struct node_edit {
        struct row *row;
        const char *old_groups;
    } * items;
    size_t count;
};

const struct node_edits *db_node_edits(const struct db *db);

/* It grows with each change. */
unsigned long db_version(const struct db *db);
