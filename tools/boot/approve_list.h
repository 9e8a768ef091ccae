/* approve_list.h - prints the table of "railyard approve --list". */
#pragma once

#include "tools/cli/command.h"

/* Prints which of the nodes are waiting, approved or enrolled. Nodes that have nothing to do with
 * diskless boots are left out. */
int approve_list(const struct command *command, const struct strlist *nodes, struct error *err);
