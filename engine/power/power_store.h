/* power_store.h - writes to the database what a change of power implies, from an event loop.
 *
 * Writes that arrive together share one transaction. While another program holds the database the
 * loop is not blocked; the writes are tried again until their deadline. */
#pragma once

#include <ev.h>

#include "common/wire/boot_notify.h"
#include "engine/identity/approval.h"
#include "engine/power/bmc.h"

/* A node uses the same struct for all its writes, one after another. */
struct power_write {
    const struct bmc *bmc; /* What has been learnt about it is stored with every write. */

    /* If this is set, that command approves the node's next boot, and the two members below are
     * filled in for the writes that follow. */
    const char *approver;
    struct approval earlier_approval;
    struct boot_id earlier_boot;

    /* The approval that the earlier write gave is taken back, because nothing was started. */
    bool withdraws_approval;
    /* The node has been switched off, so a boot that a power command approved will not call. */
    bool ends_boot;
    /* This status, or NULL, is stored for a diskless node. The status of a node with a disk tells
     * the boot server whether a boot is its first, and is left alone. */
    const char *status;

    /* This is called from the loop. "failure" is NULL after a success. */
    void (*done)(struct power_write *write, const struct error *failure);
    void *context;

    double deadline;
    bool is_queued;
    struct power_write *prev, *next;
};

struct power_store {
    struct ev_loop *loop;
    const char *state_dir;
    struct power_write *queue;
    ev_timer timer;
};

void power_store_init(struct power_store *store, struct ev_loop *loop, const char *state_dir);
void power_store_add(struct power_store *store, struct power_write *write);

/* Drops the write if it is still waiting. No write may be waiting when the store goes away. */
void power_store_cancel(struct power_store *store, struct power_write *write);
