/* boot_watch.h - follows nodes from power-on until the boot server has finished with them.
 *
 * The early stages come from the nodes' requests (boot_traffic.h). The call, the scripts and the
 * result come from the boot server's record, and count only for a boot that is newer than the one
 * before the reset. */
#pragma once

#include <ev.h>

#include "common/hash.h"
#include "common/wire/boot_notify.h"
#include "engine/power/boot_traffic.h"

struct watched_boot {
    /* The caller sets these. */
    const char *node;
    struct address address;
    struct boot_id earlier_boot;
    /* This is called from the loop when "stage" or "has_failed" has changed. It must not remove a
     * boot from the watch. */
    void (*changed)(struct watched_boot *boot);
    void *context;

    enum boot_stage stage;
    bool has_failed;
    bool runs_other_image; /* It has failed because it reports a version that it was not given. */

    bool is_watched, had_failed_status;
    char *image; /* This is the version that nodeset had chosen at the start, or NULL. */
    unsigned long long root_size, root_received;
    struct boot_packet root_request;
    UT_hash_handle hh;
};

struct boot_watch {
    struct ev_loop *loop;
    const char *state_dir;
    struct watched_boot *boots; /* These are hashed by address. */
    ev_timer poll;
    ev_io packets;
    /* If its kind is set, this says why the stages before the call cannot be seen. */
    struct error traffic_failure;
};

void boot_watch_init(struct boot_watch *watch, struct ev_loop *loop, const char *state_dir);
void boot_watch_add(struct boot_watch *watch, struct watched_boot *boot);

/* Does nothing if the boot is not watched. The watch needs no release once it is empty. */
void boot_watch_remove(struct boot_watch *watch, struct watched_boot *boot);
