/* rail_store.h - keeps what each node last reported of its rails: the NIC, its network, and the
 * adapter, port and fabric behind it. The records are part of the node's state in railyard.db. */
#pragma once

#include "common/wire/rail.h"
#include "db/store/db.h"

struct railed_node {
    char *name;
    struct rail_records rails;
};

/* The list is sorted by name with strcmp(). A zeroed struct is an empty list. */
struct railed_nodes {
    struct railed_node *items;
    size_t count;
};

/* Reads one node's rails, of which there are none if it has never reported any. The caller frees
 * rails->items. */
void rail_store_get(struct db *db, const char *node, struct rail_records *rails);
void rail_store_set(struct db *db, const char *node, const struct rail_records *rails);

/* These read the nodes that have rails: all, or those among the sorted names. Release the list with
 * railed_nodes_free(). */
void rail_store_read(struct db *db, struct railed_nodes *nodes);
void rail_store_read_named(struct db *db, const struct strlist *names, struct railed_nodes *nodes);
struct railed_node *railed_nodes_find(const struct railed_nodes *nodes, const char *name);
void railed_nodes_sort(struct railed_nodes *nodes);
void railed_nodes_free(struct railed_nodes *nodes);

/* Completes a node's new report with what must outlast it: where each rail was last right, and the
 * firmware and counters, which only a query reads. */
void rails_inherit(struct rail_records *fresh, const struct rail_records *old);
