/* boot_queue.h - each calling node's way from its call to its status: queued, pushed, tried again.
 */
#pragma once

#include <ev.h>

#include "engine/bootserver/listener.h"
#include "engine/settings.h"

struct boot_queue;

/* Release the result with boot_queue_free(), which accepts NULL. */
struct boot_queue *boot_queue_create(struct ev_loop *loop, const struct settings *settings,
                                     void (*log)(const char *format, ...), struct error *err);

/* For a gate, with the boots as its context. */
const char *boot_queue_take(void *context, const char *node, const struct boot_id *boot);

/* Ends the pushes at work, which runs the loop. Their nodes call again. */
void boot_queue_free(struct boot_queue *queue);
