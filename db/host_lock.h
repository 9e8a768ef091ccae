/* host_lock.h - lets only one host at a time use the databases on a network file system.
 *
 * In WAL mode, SQLite's connections share an index through a mapped file. Two hosts do not see each
 * other's writes to it, and would damage the database. Processes on one host do, so they all share
 * the lock. The file server releases the lock of a host that has died. */
#pragma once

#include "common/error.h"

/* Takes the lock for the directory of "database", and waits at most "milliseconds" for another host
 * to finish. Sets *lock to a descriptor that holds it until it is closed, or to -1 if the file
 * system is local and needs none. */
int host_lock_take(const char *database, int milliseconds, int *lock, struct error *err);
