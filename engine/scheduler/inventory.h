/* inventory.h - collects what is known about a set of nodes from three sources: the definitions,
 * the nodes' hardware, and a scheduler.
 *
 * Call inventory_begin() with the database open, close the database, and then call
 * inventory_complete(), which may wait for the network. */
#pragma once

#include "db/store/db.h"
#include "engine/job/targets.h"
#include "engine/scheduler/machines.h"
#include "engine/settings.h"

struct scheduler {
    const char *name, *title;
    int (*read)(struct machines *machines, struct error *err);
};

/* Returns the scheduler with this name, ignoring case, or NULL with *err set. */
const struct scheduler *scheduler_find(const char *name, struct error *err);

/* The caller sets the first three fields. If they are zero, no scheduler is asked and the hardware
 * of every node is read. */
struct inventory {
    const struct scheduler *scheduler; /* or NULL */
    int64_t max_age;                   /* stored hardware younger than this (seconds) is reused */
    bool cached_only;                  /* never connect to a node */

    struct targets targets;
    struct machines machines; /* one for each target */
    /* Each target's hardware as last read, in an array with null where there is none. */
    json_t *stored;
    struct strlist warnings;
    size_t unread; /* how many nodes could not be read */
};

/* Reads the definitions and the stored hardware of "nodes", which must be sorted. Call
 * inventory_free() afterwards, even after a failure. */
int inventory_begin(struct inventory *inventory, struct db *db, const struct strlist *nodes,
                    struct error *err);

/* Queries the scheduler, reads the nodes' hardware and stores it. A node that cannot be read is not
 * an error: it gets a blocker and keeps its stored hardware. */
int inventory_complete(struct inventory *inventory, const struct settings *settings,
                       struct error *err);

void inventory_free(struct inventory *inventory);
