/* change_id.h - reads the number of a change, for the commands history and undo. */
#pragma once

#include <stdint.h>

#include "tools/cli/arguments.h"

/* Reads the number from the only argument. *id is not changed if there is none. */
int change_id_read(const struct arguments *arguments, int64_t *id, struct error *err);
