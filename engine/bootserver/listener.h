/* listener.h - accepts the TCP calls by which nodes announce that they have booted.
 *
 * Callers are not trusted. The only data passed on from a caller is a well-formed boot id, and
 * the node is identified by its source address alone. */
#pragma once

#include <ev.h>

#include "common/wire/boot_notify.h"

struct listener;

struct listener_ops {
    /* Handles a valid call and returns the reply, which is one of the NOTIFY_ words. */
    const char *(*take)(void *context, const char *node, const struct boot_id *boot);
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    void *context;
};

/* Returns a listener that has no sockets yet. Free it with listener_close(), which accepts NULL. */
struct listener *listener_open(struct ev_loop *loop, const char *state_dir,
                               const struct listener_ops *ops);
/* Starts listening on one more endpoint. Returns 0, or -1 with *err set. */
int listener_listen(struct listener *listener, const struct endpoint *endpoint, struct error *err);
void listener_close(struct listener *listener);
