/* rows.h - reads and changes the rows of tables, in memory.
 *
 * Rows are first read from the file one name at a time. Once many names of a table have been looked
 * up, the whole table is read. Rows and their strings are valid until the handle is closed. */
#pragma once

#include "db/store/db.h"
#include "db/store/schema.h"

/* The content of a row at one point in time. */
struct row_state {
    const char **cells; /* NULL if the row does not exist; an unset cell is NULL, never "" */
    int64_t order;      /* its position in the table; no other row ever has the same value */
};

struct row {
    const struct table *table;
    struct row_state now;
    struct row_state before;     /* as in the file; shares cells with "now" until changed */
    struct row *next, *previous; /* other rows with the same name */
    bool touched;
};

struct rows {
    struct row **items;
    size_t count;
};

/* Returns true if more than "limit" stored rows are enabled and have a value in "column" for which
 * "matches" returns true. It reads only that column and keeps no row, so it is several times
 * quicker than db_rows(). It returns false without counting once the table is in memory or has
 * changed. */
bool db_stored_rows_exceed(struct db *db, const struct table *table, int column, size_t limit,
                           bool (*matches)(const char *value, const void *context),
                           const void *context);

/* Returns all existing rows, including disabled ones, in the order in which they were created. The
 * list is valid until this is called again for the table after a change. */
const struct rows *db_rows(struct db *db, const struct table *table);

/* Sorts rows into the order of their table. */
void rows_sort(struct rows *rows);

/* True if the table has never had a row. This is cheap. */
bool db_table_is_unused(const struct db *db, const struct table *table);

/* Returns a counter that grows whenever a table gets its first row, for invalidating caches. */
unsigned db_tables_begun(const struct db *db);

/* db_row() returns the first row with this name, enabled or not, and row_next() returns the
 * following ones. Both return NULL at the end. */
struct row *db_row(struct db *db, const struct table *table, const char *name);
struct row *row_next(const struct row *row);

/* Returns a row other than "own" that has the keys in "cells", or NULL. "own" may be NULL. */
struct row *db_row_with_keys(struct db *db, const struct table *table, const char *const *cells,
                             const struct row *own);

/* Returns a network other than "own" that has this net and mask, whatever its name, or NULL. */
const struct row *network_duplicate(struct db *db, const struct row *own, const char *net,
                                    const char *mask);

/* Returns a pointer to the first row with this name, to be passed on to row_first_enabled(). It
 * stays up to date through any change. */
struct row *const *db_row_anchor(struct db *db, const struct table *table, const char *name);
struct row *row_first_enabled(struct row *row);

struct row *db_enabled_row(struct db *db, const struct table *table, const char *name);
bool row_is_disabled(const struct row *row);
const char *row_name(const struct row *row); /* "" if it has none */
const char *row_cell(const struct row *row, const char *column);

/* Adds a row that has only a name. If the current change removed a row of that name, it is reused
 * and keeps its position. */
struct row *db_row_add(struct db *db, const struct table *table, const char *name);
struct row *db_row_or_new(struct db *db, const struct table *table, const char *name);

/* Adds a row with all of its cells. A removed row is reused only if it has the same keys. */
struct row *db_row_add_cells(struct db *db, const struct table *table, const char *const *cells);

/* Sets a cell to a copy of the value. NULL or "" unsets it. */
void db_row_set(struct db *db, struct row *row, int column, const char *value);
void db_row_remove(struct db *db, struct row *row);

/* Moves a row to a position that it had before, or to the end if "order" is 0. */
void db_row_move(struct db *db, struct row *row, int64_t order);

/* Returns the rows that were modified, even those that have their original values again. */
const struct rows *db_touched_rows(const struct db *db);

/* A node that the pending change adds ("old" is NULL), removes ("new" is NULL) or renames. */
struct node_moves {
    struct node_move {
        const char *old, *new;
    } * items;
    size_t count;
};

/* Lists those nodes. The caller frees "items". */
void db_node_moves(struct db *db, struct node_moves *moves);

const char *state_cell(const struct row_state *state, int column); /* NULL if there is no row */
bool row_cell_changed(const struct row *row, int column);

/* A log of the changes to rows of nodelist, the oldest first, from which an index can bring itself
 * up to date. */
struct node_edits {
    struct node_edit {
        struct row *row;
        const char *old_groups;
    } * items;
    size_t count;
};

const struct node_edits *db_node_edits(const struct db *db);

/* Returns a counter that grows with each change, for invalidating caches. */
unsigned long db_version(const struct db *db);
