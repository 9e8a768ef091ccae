/* node_rails.h - the InfiniBand ports that the definitions expect, and where they were found. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"
#include "engine/fabric/sweep.h"

/* The rails that belong on one fabric: each node's first rail in a network, or its second, and so
 * on. Two rails in one network may well be on two fabrics. So may rails whose cabling configib has
 * accepted, which form a group for each subnet manager. */
struct rail_group {
    const char *key, *name;
    bool is_accepted;
    struct {
        struct node_rail **items;
        size_t count;
    } rails;
    struct fabric *fabric; /* NULL if that was not swept */
    UT_hash_handle hh;
};

struct node_rail {
    struct rail_node *node;
    const char *nic, *network;
    struct rail_group *group;
    bool is_optional;

    /* These come from the definition, or from what the node last reported. Each may be 0 or NULL.
     */
    uint64_t guid;
    const char *adapter, *firmware;
    unsigned adapter_port;
    uint64_t good_leaf, good_manager; /* It saw these when it was last cabled right. */
    bool is_accepted;

    const struct fabric_port *last_port; /* This is its port in the stored cabling, or NULL. */

    /* These are NULL if it was not found. */
    struct fabric *fabric;
    struct fabric_port *port;
};

struct rail_node {
    const char *name;
    struct {
        struct node_rail *items;
        size_t count;
    } rails; /* in the natural order of their names */
    bool is_selected;
    bool is_up;          /* An adapter on a swept fabric bears its name. */
    bool is_off;         /* It was switched off, and is not up. */
    int64_t status_time; /* This is when it last booted or had its power changed, or 0. */
};

/* All defined nodes, sorted by name. A zeroed struct is empty. */
struct rail_nodes {
    struct rail_node *items;
    size_t count;
    struct rail_group *groups;
    struct pool pool;
};

/* Reads every node, because the others show where a selected node belongs. "selected" is sorted. A
 * NIC whose definition is wrong is left out, since "railyard check" reports that. */
int rail_nodes_read(struct rail_nodes *nodes, struct db *db, const struct strlist *selected,
                    struct error *err);
void rail_nodes_free(struct rail_nodes *nodes);

/* Gives the stored ports the nodes and rails that had them, and each rail its last port. */
void rail_nodes_recall(struct rail_nodes *nodes, const struct topology *before);

/* Finds each rail's port, and each group's fabric. "before" is the stored cabling. */
void rail_nodes_locate(struct rail_nodes *nodes, struct fabrics *fabrics,
                       const struct topology *before);

/* Finds the fabric of each group, from the rails that have been found so far. */
void rail_groups_place(struct rail_nodes *nodes, struct fabrics *fabrics,
                       const struct topology *before);

/* Returns the host name in an adapter's description, in lower case and without a domain, or NULL
 * if it has none. The caller frees it. */
char *described_host(const char *description);
