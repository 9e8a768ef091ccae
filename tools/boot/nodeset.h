/* nodeset.h - lets another command run nodeset on nodes that it has chosen. */
#pragma once

#include "tools/cli/command.h"

/* Gives all the sorted nodes the state, such as "osimage=NAME", or none of them. The caller's
 * --dry-run applies. With "is_quiet" the new states are not printed. */
int nodeset_for(const struct command *caller, const struct strlist *nodes, const char *state,
                bool is_quiet, struct error *err);
