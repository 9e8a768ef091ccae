/* watchdog.h - a built-in's side of the watchdog, which rolls back a change that cuts the node off.
 * See common/wire/watchdog.h for the protocol.
 *
 * The built-in's own process keeps the old state and restores it, so a rollback does not depend on
 * the SSH session. */
#pragma once

#include "common/address.h"
#include "common/wire/event.h"

enum {
    WATCHDOG_CONFIRMED,
    /* The management node could not be asked, so the change must pass verification instead. */
    WATCHDOG_NO_CONFIRMER,
};

struct watchdog {
    int runner;            /* This is a socket to the runner's process. */
    struct address master; /* This address and the next may be unset. */
    struct address after;  /* This is the node's new address, if the change gives it one. */
    bool armed;
};

/* Arms the watchdog before a risky change. If this fails, the change must not be made. */
int watchdog_arm(struct watchdog *watchdog, struct error *err);

/* Waits for confirmation after the change, and returns WATCHDOG_CONFIRMED or WATCHDOG_NO_CONFIRMER.
 * If it returns -1, the change must be undone. */
int watchdog_confirm(struct watchdog *watchdog, struct error *err);

/* The runner calls this to send the result of the sink's "arm" or "confirm" back to the
 * built-in. */
void watchdog_reply(int built_in, int result, const struct error *err);
