/* job_addresses.h - fills in the variables that depend on the name service or on this host's
 * interfaces: IPADDR, MASTER, and those that follow from MASTER. */
#pragma once

#include "engine/job/node_task.h"
#include "engine/resolve/own_addresses.h"

struct address_cache;

/* A zeroed struct knows no address. The caller frees own.items. */
struct job_addresses {
    struct own_addresses own;
    const struct address_cache *cache; /* If this is set, names are looked for only here. */
};

/* Sets the variables that variables_of_node() has left empty, in a job that has the cluster's too.
 * It never blocks. If a name is still being looked up, it sets names->awaited, and the values are
 * not to be used. Without names->lookups or a cache, no name has an address. */
void job_addresses_complete(const struct job_addresses *addresses, struct task_names *names,
                            struct pairs *variables);
