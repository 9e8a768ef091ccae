/* differences.h - shows a change to the definitions cell by cell, for previews and history. Nodes
 * with the same change are listed as one noderange, and secrets are masked. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "db/store/history.h"

/* Prints one line per difference, and returns the number of lines. */
size_t differences_print(const struct row_diffs *diffs, bool with_run_status, const char *indent,
                         FILE *stream);

json_t *differences_json(const struct row_diffs *diffs);
