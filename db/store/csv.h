/* csv.h - reads and writes one CSV record, in the form that tabdump prints. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "db/store/schema.h"

/* Appends the cells, without a line ending. Each cell that is set is quoted. */
void csv_write_row(struct buffer *out, const struct table *table, const char *const *cells);

/* Parses the record at the start of the text, and appends its fields. A quoted field may span
 * lines. Returns the length of the record including its line ending, or -1. */
long csv_read_row(const char *text, char separator, struct strlist *fields, struct error *err);
