/* reconnect.h - reconnects to a node that has changed its network, to confirm the change before
 * the node's watchdog rolls it back. See common/wire/watchdog.h. */
#pragma once

#include "common/address.h"
#include "common/wire/job.h"
#include "engine/ssh/ssh.h"

struct reconnect {
    bool active;
    struct buffer token; /* This is the confirmation token, encoded as a frame. */
    struct ssh_target target;

    char *defined; /* This lists the addresses in the node's definition. */
    struct address_text moved;
    double began;
    unsigned attempts, watchdogs;
};

void reconnect_init(struct reconnect *reconnect, const struct job *job);
void reconnect_free(struct reconnect *reconnect);

/* Starts confirming a change and generates its token. "after" is the address that the node says
 * it will have, and is used only if it is in the node's definition. Returns 0, or -1 with *err
 * set. */
int reconnect_begin(struct reconnect *reconnect, const struct address *after, struct error *err);

/* Fills reconnect->target for the next attempt, after one that has ended with "failure". Returns
 * false if no change is pending or the time is up. */
bool reconnect_next(struct reconnect *reconnect, const struct ssh_target *original,
                    enum failure failure);
