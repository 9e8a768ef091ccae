/* statedir.h - creates Railyard's state directory on a node, which holds the lock, the ledger and
 * the cache. Only root may be able to write there, because root runs programs from it. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Creates the directory if necessary. Fails unless root owns it and no other user can write to
 * it. */
int mkdir_root_only(const char *path, mode_t mode, struct error *err);
/* Creates the state directory in the same way and opens its lock file, without locking it. Returns
 * a descriptor that the caller closes, or -1. */
int statedir_open_lock(struct error *err);
