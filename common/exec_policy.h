/* exec_policy.h - the two ways in which a hardened host keeps a program from starting.
 *
 * A file system that is mounted noexec says where programs may lie, so Railyard keeps copies of its
 * programs in an exec directory elsewhere. fapolicyd says which programs may run, and only the
 * administrator may change that, so Railyard fails and names the rules to add. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

/* The exec directory is the first of these that is writable and not noexec. Both are local to the
 * node, which /usr/local and /opt often are not, and both outlast a reboot. */
#define EXEC_DIR_USUAL "/usr/libexec/railyard-node"
#define EXEC_DIR_SPARE "/railyard-node"

#define NO_EXEC_DIR_CAUSE                                                                          \
    "neither " EXEC_DIR_USUAL " nor " EXEC_DIR_SPARE " can be made on a file system that allows "  \
    "programs"

#define FAPOLICYD_PID_FILE "/run/fapolicyd.pid"

/* Returns true if the file is on a noexec file system, or would be once it was made. */
bool is_on_noexec(const char *path);

/* Returns the words that say how to make fapolicyd allow the file at this absolute path. The
 * caller frees them. */
char *fapolicyd_remedy(const char *path) NEVER_NULL;
