/* results.h - the words for a node's result, so that a live run and its record use the same
 * ones. */
#pragma once

#include <stdbool.h>

#include "db/runs/request.h"

bool result_is_success(const char *result);

/* Returns the word that text output uses for the result "changed": "would change" in a dry run, and
 * "succeeded" if the run cannot detect changes. --json always says "changed". */
const char *result_word_for_changed(const struct run_request *request, bool dry);
