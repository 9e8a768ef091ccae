/* boots.h - each calling node's way from its call to its status: queued, pushed, tried again. */
#pragma once

#include <ev.h>

#include "engine/boot/serve/gate.h"
#include "engine/settings.h"

struct boots;

/* Release the result with boots_free(), which accepts NULL. */
struct boots *boots_create(struct ev_loop *loop, const struct settings *settings,
                           void (*log)(const char *format, ...), struct error *err);

/* For a gate, with the boots as its context. */
const char *boots_take(void *context, const char *node, const struct boot_id *boot);

/* Ends the pushes at work, which runs the loop. Their nodes call again. */
void boots_free(struct boots *boots);
