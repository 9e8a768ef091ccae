/* pusher.h - the fan-out of a server that runs for months: it is made anew when the known host
 * keys have changed, while the nodes at work stay with the old one. */
#pragma once

#include "engine/run/fanout.h"

struct pusher;

/* It never accepts an unknown host key. Release the result with pusher_free(), which accepts NULL,
 * once no node is at work. */
struct pusher *pusher_create(struct ev_loop *loop, const struct settings *settings,
                             const struct fanout_handlers *handlers, struct error *err);
void pusher_free(struct pusher *pusher);

/* Not from within a handler. */
struct fanout *pusher_fanout(struct pusher *pusher, struct error *err);

size_t pusher_busy(const struct pusher *pusher);
void pusher_interrupt(struct pusher *pusher);

/* As fanout_take_warnings. */
void pusher_take_warnings(struct pusher *pusher, struct strlist *warnings);
