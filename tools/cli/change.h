/* change.h - the end of every change to the definitions: validation, review, and preview or
 * commit. */
#pragma once

#include "tools/cli/command.h"

/* It follows the "perform" of CMD_CHANGES_DB, unless that has called it and closed the database. */
int change_finish(struct command *command, struct error *err);

/* The same for a verb that has planned boot files itself. It does not free them. */
struct boot_files;
int change_finish_with(struct command *command, struct boot_files *files, struct error *err);
