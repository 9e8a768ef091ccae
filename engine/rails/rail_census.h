/* rail_census.h - works out from all nodes' records which fabric each group of rails belongs on. It
 * does no I/O.
 *
 * Records that share a switch or a subnet manager are of one fabric. Each rail votes for the fabric
 * where it was last right, so a group stays where it is even if most of its cables are moved. It
 * follows only once enough have been accepted, or all have moved to a fabric that is not that of
 * another rail. A node has one vote in a group, whatever it reports. */
#pragma once

#include "common/address.h"
#include "engine/rails/rail_store.h"

struct rail_census;

/* The nodes must outlive the result. Release it with rail_census_free(), which accepts NULL. */
struct rail_census *rail_census_take(const struct railed_nodes *nodes) NEVER_NULL;
void rail_census_free(struct rail_census *census);

/* Returns the value of FABRICS_VARIABLE for a node with these addresses, as a new reference. "own"
 * is NULL for a node that has never reported. */
json_t *rail_census_expectation(const struct rail_census *census, const struct rail_records *own,
                                const struct address *addresses, size_t count) NEVER_NULL;

/* Corrects "cabling" and "found_on" in one node's rails by what all nodes have reported. That
 * catches what the node could not know, as in the first run of a cluster. */
void rail_census_judge(const struct rail_census *census, struct rail_records *rails);
