/* gate.h - takes the calls of booting nodes. Nothing that a caller sends gets further than this,
 * but for a well-formed boot id, and the node that it is taken for depends on its address alone. */
#pragma once

#include <ev.h>

#include "common/wire/boot_notify.h"

struct gate;

struct gate_keeper {
    /* Returns the answer: NOTIFY_TAKEN or another of those words. */
    const char *(*take)(void *context, const char *node, const struct boot_id *boot);
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    void *context;
};

/* Release the result with gate_close(), which accepts NULL. */
struct gate *gate_open(struct ev_loop *loop, const char *state_folder,
                       const struct gate_keeper *keeper);
int gate_listen(struct gate *gate, const struct endpoint *endpoint, struct error *err);
void gate_close(struct gate *gate);
