/* reconnect.h - finding a node again after it has changed its network; see common/wire/watchdog.h.
 */
#pragma once

#include "common/address.h"
#include "common/wire/job.h"
#include "engine/ssh/ssh.h"

struct reconnect {
    bool active;
    struct buffer token; /* as a frame */
    struct ssh_target target;

    char *defined; /* the node's own addresses */
    struct address_text moved;
    double began;
    unsigned attempts, watchdogs;
};

void reconnect_init(struct reconnect *reconnect, const struct job *job);
void reconnect_free(struct reconnect *reconnect);

/* "after" is where the node says that it will be. Only an address of its definition counts. */
int reconnect_begin(struct reconnect *reconnect, const struct address *after, struct error *err);

/* Fills "target" for the next attempt. Returns false if there is to be none. */
bool reconnect_next(struct reconnect *reconnect, const struct ssh_target *original);
