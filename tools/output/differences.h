/* differences.h - a change, cell by cell, folded by noderange and with secrets masked. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "db/store/history.h"

/* Returns the number of lines. */
size_t differences_print(const struct row_diffs *diffs, bool with_run_status, const char *indent,
                         FILE *stream);

json_t *differences_json(const struct row_diffs *diffs);
