/* rejoin.h - finding a node again after it has changed its network; see common/wire/watchdog.h. */
#pragma once

#include "common/address.h"
#include "common/wire/job.h"
#include "engine/ssh/ssh.h"

struct rejoin {
    bool active;
    struct buffer token; /* as a frame */
    struct ssh_target target;

    char *defined; /* the node's own addresses */
    struct address_text moved;
    double began;
    unsigned attempts, watchdogs;
};

void rejoin_init(struct rejoin *rejoin, const struct job *job);
void rejoin_free(struct rejoin *rejoin);

/* "after" is where the node says that it will be. Only an address of its definition counts. */
int rejoin_begin(struct rejoin *rejoin, const struct address *after, struct error *err);

/* Fills "target" for the next attempt. Returns false if there is to be none. */
bool rejoin_next(struct rejoin *rejoin, const struct ssh_target *original);
