/* owed.h - railyard runs --owed and --forget. */
#pragma once

#include "tools/cli/command.h"

int owed_list(struct command *command, struct error *err);

/* "word" is a run's number, or "all"; "range" may be NULL. */
int owed_forget(const struct command *command, const char *word, const char *range,
                struct error *err);
