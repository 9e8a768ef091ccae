/* listener.h - takes the calls of booting nodes. Nothing that a caller sends gets further than
 * this, but for a well-formed boot id, and the node that it is taken for depends on its address
 * alone. */
#pragma once

#include <ev.h>

#include "common/wire/boot_notify.h"

struct listener;

struct listener_ops {
    /* Returns the answer: NOTIFY_TAKEN or another of those words. */
    const char *(*take)(void *context, const char *node, const struct boot_id *boot);
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    void *context;
};

/* Release the result with listener_close(), which accepts NULL. */
struct listener *listener_open(struct ev_loop *loop, const char *state_dir,
                               const struct listener_ops *ops);
int listener_listen(struct listener *listener, const struct endpoint *endpoint, struct error *err);
void listener_close(struct listener *listener);
