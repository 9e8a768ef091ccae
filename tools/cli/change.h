/* change.h - finishes a change to the definitions: validates it, checks it for conflicts, and then
 * previews or commits it. */
#pragma once

#include "tools/cli/command.h"

/* command_run() calls this after a command with CMD_CHANGES_DB has succeeded. A command that has
 * work to do after the commit calls it itself, and then closes the database. */
int change_finish(struct command *command, struct error *err);

/* Fails if change_finish() would refuse the pending change. Nothing is written. */
int change_check(struct command *command, struct error *err);

/* Like change_finish(), for a command that has already planned boot files. The caller frees
 * them. */
struct boot_files;
int change_finish_with(struct command *command, struct boot_files *files, struct error *err);
