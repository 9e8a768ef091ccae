/* watchdog.h - a built-in's side of the watchdog; see common/wire/watchdog.h for the rest.
 * The built-in's own process keeps the old state and restores it, so that outlives the session. */
#pragma once

#include "common/address.h"
#include "common/wire/event.h"

enum {
    WATCHDOG_CONFIRMED,
    WATCHDOG_NO_CONFIRMER, /* nobody could be asked, so the change must verify by itself */
};

struct watchdog {
    int runner;            /* a socket to the runner's process */
    struct address master; /* either may be unknown */
    struct address after;  /* where the node will be, if its address changes */
    bool armed;
};

/* Call before the change. If it fails, the change must not be made. */
int watchdog_arm(struct watchdog *watchdog, struct error *err);

/* Call after the change. If it fails, the change must be undone. */
int watchdog_confirm(struct watchdog *watchdog, struct error *err);

/* For the runner: sends the result of a listener's "arm" or "confirm" back. */
void watchdog_reply(int built_in, int result, const struct error *err);
