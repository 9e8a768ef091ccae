/* table.h - a whole table as CSV. See railyard-table(5). */
#pragma once

#include "db/input/input.h"
#include "db/store/rows.h"

enum load_mode {
    LOAD_EXACTLY, /* the table becomes what the file says */
    LOAD_REPLACE, /* the same, but a node keeps its run status where the file has none */
    LOAD_IMPORT,  /* the same, but a node keeps the run status that it has */
    LOAD_APPEND,  /* rows are added or changed, and none is removed */
};

/* Notes each fault with db_fault and leaves out what it spoils; without a usable header, all. */
void table_load(struct db *db, const struct table *table, const struct input *input,
                enum load_mode mode);

/* Appends the header and the rows. */
void table_write(struct buffer *out, const struct table *table, const struct rows *rows);
