/* fanout_reloader.h - keeps the boot server's host keys current. A fan-out reads the known host
 * keys once, but the server runs for months, so this module creates a new fan-out whenever the
 * keys change. Nodes that are already running finish on the old one. */
#pragma once

#include "engine/run/fanout.h"

struct fanout_reloader;

/* Returns a reloader whose fan-outs never accept an unknown host key, or NULL with *err set.
 * Once no node is running, free it with fanout_reloader_free(), which accepts NULL. */
struct fanout_reloader *fanout_reloader_create(struct ev_loop *loop,
                                               const struct settings *settings,
                                               const struct transport_handlers *handlers,
                                               struct error *err);
void fanout_reloader_free(struct fanout_reloader *reloader);

/* Returns the current fan-out, which the reloader owns, or NULL with *err set. Do not call this
 * from a handler, because it may free old fan-outs. */
struct fanout *fanout_reloader_fanout(struct fanout_reloader *reloader, struct error *err);

/* These count and interrupt the running nodes of all fan-outs, old and new. */
size_t fanout_reloader_busy(const struct fanout_reloader *reloader);
void fanout_reloader_interrupt(struct fanout_reloader *reloader);

/* Calls fanout_take_warnings() for each fan-out. */
void fanout_reloader_take_warnings(struct fanout_reloader *reloader, struct strlist *warnings);
