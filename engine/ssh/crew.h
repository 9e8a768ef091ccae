/* crew.h - further event loops, a thread each, so that encryption uses every core. Private to this
 * folder.
 *
 * One lock covers all of Railyard. A thread gives it up only while it waits for events, and while
 * it is inside libssh2 for a session of its own. So handlers never run at the same time.
 * Every function accepts NULL, for a client that has only the caller's loop. */
#pragma once

#include <ev.h>

#include "common/alloc.h"

struct crew;

/* The caller's thread holds the lock from here to crew_free(), which needs all sessions ended. */
struct crew *crew_create(struct ev_loop *first) NEVER_NULL;
void crew_free(struct crew *crew);

/* The loop for a new session, or NULL without a crew; give it back when the session has ended. */
struct ev_loop *crew_take_loop(struct crew *crew);
void crew_return_loop(struct crew *crew, struct ev_loop *loop);

/* Call after changing the watchers of a loop that may be another thread's. */
void crew_rouse(struct crew *crew, struct ev_loop *loop);

void crew_unlock(struct crew *crew);
void crew_lock(struct crew *crew);
