/* fanout_reloader.h - the fan-out of a server that runs for months: it is made anew when the known
 * host keys have changed, while the nodes at work stay with the old one. */
#pragma once

#include "engine/run/fanout.h"

struct fanout_reloader;

/* It never accepts an unknown host key. Release the result with fanout_reloader_free(), which
 * accepts NULL, once no node is at work. */
struct fanout_reloader *fanout_reloader_create(struct ev_loop *loop,
                                               const struct settings *settings,
                                               const struct transport_handlers *handlers,
                                               struct error *err);
void fanout_reloader_free(struct fanout_reloader *reloader);

/* Not from within a handler. */
struct fanout *fanout_reloader_fanout(struct fanout_reloader *reloader, struct error *err);

size_t fanout_reloader_busy(const struct fanout_reloader *reloader);
void fanout_reloader_interrupt(struct fanout_reloader *reloader);

/* As fanout_take_warnings. */
void fanout_reloader_take_warnings(struct fanout_reloader *reloader, struct strlist *warnings);
