/* results.h - a node's result in words, the same during a run and in its record. */
#pragma once

#include <stdbool.h>

#include "db/runs/request.h"

bool result_is_success(const char *result);

/* What people read for "changed" in such a run. --json keeps "changed". */
const char *result_word_for_changed(const struct run_request *request, bool dry);
