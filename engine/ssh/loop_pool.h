/* loop_pool.h - runs additional event loops, one per thread, so that encryption uses every core.
 * This header is private to engine/ssh.
 *
 * One lock covers all of Railyard. A thread releases the lock only while it waits for events and
 * while it is inside libssh2 for one of its own sessions, so handlers never run concurrently.
 * Every function accepts a NULL pool, which stands for a client that has only the caller's loop. */
#pragma once

#include <ev.h>

#include "common/alloc.h"

struct loop_pool;

/* Creates a pool around the caller's loop, or shares the one that the loop has. The calling thread
 * holds the lock from here until the last loop_pool_free(), which may be called only after all
 * sessions have ended. */
struct loop_pool *loop_pool_create(struct ev_loop *first) NEVER_NULL;
void loop_pool_free(struct loop_pool *loop_pool);

/* Returns the loop for a new session, or NULL if there is no pool. Call loop_pool_return_loop()
 * when the session has ended. */
struct ev_loop *loop_pool_take_loop(struct loop_pool *loop_pool);
void loop_pool_return_loop(struct loop_pool *loop_pool, struct ev_loop *loop);

/* Wakes a loop. Call this after changing the watchers of a loop that another thread may be
 * running. */
void loop_pool_wake(struct loop_pool *loop_pool, struct ev_loop *loop);

/* Release the lock around a libssh2 call that touches only the calling thread's session. */
void loop_pool_unlock(struct loop_pool *loop_pool);
void loop_pool_lock(struct loop_pool *loop_pool);
