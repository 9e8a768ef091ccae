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

/* True if each of the node's rails is on the fabric of its group, was there before, and no tie,
 * move or acceptance is involved. */
bool rail_census_is_ordinary(const struct rail_census *census, const struct rail_records *rails);

/* True if a rail that counts as right seems to be on another fabric than most of its group. Only
 * another reading tells that from a failover of the subnet manager. */
bool rail_census_is_in_doubt(const struct rail_census *census, const struct rail_records *rails);

/* Appends a few ordinary nodes from whose records alone each group's fabric follows. Returns false
 * if some group has too few. */
bool rail_census_sample(const struct rail_census *census, const struct railed_nodes *nodes,
                        struct strlist *names);
