/* csv.h - one record of CSV, as tabdump writes it. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "db/store/schema.h"

/* Appends the cells, set ones in quotes, without a line end. */
void csv_write_row(struct buffer *out, const struct table *table, const char *const *cells);

/* Appends the fields of the record at the start of the text; a quoted field may span lines.
 * Returns the bytes that it takes, with its line end, or -1. */
long csv_read_row(const char *text, char separator, struct strlist *fields, struct error *err);
