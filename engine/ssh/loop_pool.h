/* loop_pool.h - further event loops, a thread each, so that encryption uses every core. Private to
 * this folder.
 *
 * One lock covers all of Railyard. A thread gives it up only while it waits for events, and while
 * it is inside libssh2 for a session of its own. So handlers never run at the same time.
 * Every function accepts NULL, for a client that has only the caller's loop. */
#pragma once

#include <ev.h>

#include "common/alloc.h"

struct loop_pool;

/* The caller's thread holds the lock from here to loop_pool_free(), which needs all sessions ended.
 */
struct loop_pool *loop_pool_create(struct ev_loop *first) NEVER_NULL;
void loop_pool_free(struct loop_pool *loop_pool);

/* The loop for a new session, or NULL without a crew; give it back when the session has ended. */
struct ev_loop *loop_pool_take_loop(struct loop_pool *loop_pool);
void loop_pool_return_loop(struct loop_pool *loop_pool, struct ev_loop *loop);

/* Call after changing the watchers of a loop that may be another thread's. */
void loop_pool_wake(struct loop_pool *loop_pool, struct ev_loop *loop);

void loop_pool_unlock(struct loop_pool *loop_pool);
void loop_pool_lock(struct loop_pool *loop_pool);
