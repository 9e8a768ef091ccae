/* inventory.h - puts together what the definitions, the nodes and a scheduler say of some nodes. */
#pragma once

#include "db/store/db.h"
#include "engine/job/targets.h"
#include "engine/scheduler/machines.h"
#include "engine/settings.h"

struct scheduler {
    const char *name, *title;
    int (*read)(struct machines *machines, struct error *err);
};

const struct scheduler *scheduler_find(const char *name, struct error *err);

/* All zero is empty, asks no scheduler and reads every node. */
struct inventory {
    const struct scheduler *scheduler; /* or NULL */
    int64_t max_age;                   /* seconds for which stored hardware will do */
    bool cached_only;                  /* no node is visited */

    struct targets targets;
    struct machines machines; /* one for each target */
    json_t *stored;           /* their hardware as last read, in an array with null for none */
    struct strlist warnings;
    size_t unread; /* how many nodes were visited in vain */
};

/* First this, for sorted names. Then close the definitions. Free *survey after a failure too. */
int inventory_begin(struct inventory *inventory, struct db *db, const struct strlist *nodes,
                    struct error *err);

/* A node that cannot be read gets a hold, and keeps its stored hardware. */
int inventory_complete(struct inventory *inventory, const struct settings *settings,
                       struct error *err);

void inventory_free(struct inventory *inventory);
