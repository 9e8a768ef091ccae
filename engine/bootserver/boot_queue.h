/* boot_queue.h - takes each booting node from its call to its final status. The queue pushes the
 * boot job to the node over SSH, retries if necessary, and stores the result. */
#pragma once

#include <ev.h>

#include "engine/bootserver/listener.h"
#include "engine/settings.h"

struct boot_queue;

/* Returns a new queue, or NULL with *err set. Free it with boot_queue_free(), which accepts
 * NULL. */
struct boot_queue *boot_queue_create(struct ev_loop *loop, const struct settings *settings,
                                     void (*log)(const char *format, ...), struct error *err);

/* Handles a node's call, and returns the NOTIFY_ word to answer with. This is the listener's
 * take() callback; "context" is the queue. */
const char *boot_queue_take(void *context, const char *node, const struct boot_id *boot);

/* Makes the queue look for approvals that ask for another push, and for such pushes that an earlier
 * server did not finish. */
void boot_queue_look_for_repeats(struct boot_queue *queue, bool unfinished_too);

/* Interrupts the running pushes, runs the event loop until they have ended, and frees the queue.
 * The interrupted nodes will call again. */
void boot_queue_free(struct boot_queue *queue);
