/* statedir.h - Railyard's folder on a node: the lock, the ledger and the cache. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Makes a folder if need be, and refuses one that others than root can write. */
int mkdir_root_only(const char *path, mode_t mode, struct error *err);
/* Does that for Railyard's, and returns the lock file's descriptor, not yet locked. */
int statedir_open_lock(struct error *err);
