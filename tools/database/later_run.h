/* later_run.h - keeps an undo without a number from reverting a change that the user did not mean.
 * Someone who has just made a mistake with a run will try undo first. */
#pragma once

#include "tools/cli/command.h"

/* Fails, and names the commands that may be meant, if a recent run of this user's has changed files
 * on nodes since the user's last change to the definitions and last rollback. */
int later_run_refuse_undo(const struct command *command, struct error *err);
