/* folder.h - Railyard's folder on a node: the lock, the ledger and the cache. */
#pragma once

#include "common/error.h"

/* Makes the folder if need be, and refuses one that others can write. Returns the lock file's
 * descriptor, not yet locked. */
int folder_open_lock(struct error *err);
