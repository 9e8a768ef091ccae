/* init_state.h - what "railyard init" records about the management node, for the commands that
 * behave differently on a cluster that it has set up. */
#pragma once

#include "common/address.h"
#include "db/store/db.h"

struct boot_addresses {
    struct address *items;
    size_t count;
};

/* A zeroed struct says that init has never run. */
struct init_state {
    struct boot_addresses addresses; /* this host's addresses in the networks that nodes boot on */
    bool keeps_dns;                  /* dnsmasq's name service was in use before */
};

bool init_has_run(struct db *db);

/* The caller frees state->addresses.items. */
void init_state_load(struct db *db, struct init_state *state);
void init_state_store(struct db *db, const struct init_state *state);

/* Returns true if the subnet is that of one of the interfaces that init was given. */
bool init_state_covers(const struct init_state *state, const struct subnet *subnet);
