/* table.h - reads and writes a whole table as CSV. railyard-table(5) describes the format. */
#pragma once

#include "db/input/input.h"
#include "db/store/rows.h"

enum load_mode {
    LOAD_EXACTLY, /* the table is replaced by the file */
    LOAD_REPLACE, /* the same, but run status that the file lacks is kept */
    LOAD_IMPORT,  /* the same, but existing run status is always kept */
    LOAD_APPEND,  /* rows are added or changed, and none is removed */
};

/* Loads a CSV file into a table. Each error is reported with db_fault(), and only the part that it
 * affects is skipped. If the file has no usable header, nothing is loaded. */
void table_load(struct db *db, const struct table *table, const struct input *input,
                enum load_mode mode);

/* Appends the header and the rows. */
void table_write(struct buffer *out, const struct table *table, const struct rows *rows);
