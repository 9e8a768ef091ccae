/* job_addresses.h - fills in the variables that depend on the name service or on this host's
 * interfaces: IPADDR, MASTER, and those that follow from MASTER. */
#pragma once

#include "common/pairs.h"
#include "common/strlist.h"
#include "engine/resolve/own_addresses.h"

struct address_cache;

/* A zeroed struct knows no address. */
struct job_addresses {
    struct strlist names; /* The caller appends the results of variables_names_to_resolve(). */
    struct address *found;
    struct own_addresses own;
};

/* Resolves the names and reads this host's addresses. Call this with the database closed, because
 * it waits for the name service unless "cache" is given. If the name service is silent, a warning
 * is appended to *notes. */
int job_addresses_look_up(struct job_addresses *addresses, const struct address_cache *cache,
                          struct strlist *notes, struct error *err);

/* Sets the variables that variables_of_node() has left empty, in a job that has the cluster's too.
 */
void job_addresses_complete(const struct job_addresses *addresses, struct pairs *variables);

void job_addresses_free(struct job_addresses *addresses);
