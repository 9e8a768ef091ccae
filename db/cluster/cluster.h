/* cluster.h - the definitions, as a run needs them. Open them with db_open(folder, DB_READ, err)
 * and close them before any network I/O. Noderanges are in noderange/noderange.h.
 *
 * Tables: FOR_EACH over db_rows(db, table_named("routes")), leaving out row_is_disabled(), with
 * row_name() and row_cell(); or db_enabled_row() by name; or site_value(). Those cannot fail by
 * themselves, so ask db_status() once before acting on what they gave. */
#pragma once

#include "common/nic/network.h"
#include "db/noderange/noderange.h"
#include "db/objects/object.h"

/* For a node opened with object_open(&node, db, TYPE_NODE, name). "attribute" is as in lsdef.
 * *value is NULL if it is unset, and lives until object_close. A NIC attribute without ".NIC" gives
 * the whole column, NIC!VALUE,NIC!VALUE. There a part that cannot be evaluated stays as it is
 * stored, so that only its NIC fails; cluster_conflicts gives the cause. */
int node_value(struct object *node, const char *attribute, const char **value, struct error *err);

/* Appends the entries of "postscripts" or "postbootscripts" in the order in which they run:
 * xcatdefaults, the image's, the node's; without repeats. */
int node_scripts(struct object *node, const char *attribute, struct strlist *scripts,
                 struct error *err);

/* Appends the enabled networks. */
int cluster_networks(struct db *db, struct networks *networks, struct error *err);

/* A NIC that a run must leave as it is. */
struct conflict {
    char *node, *nic; /* "" for the node's ip */
    char *text;       /* cause and mend, without the names of this node and NIC */
};

/* In the order of the nodes asked for. All zero is empty. */
struct conflicts {
    struct conflict *items;
    size_t count;
};

/* The NICs of those nodes with an address that any other node holds too, or with an expression
 * that cannot be evaluated. */
int cluster_conflicts(struct db *db, const struct strlist *nodes, struct conflicts *conflicts,
                      struct error *err);
void conflicts_free(struct conflicts *conflicts);

struct node_status {
    const char *node, *status;
};

/* Sets "column" ("status" or "updatestatus") and its time. A node that is gone is passed over. */
void cluster_set_status(struct db *db, const char *column, const struct node_status *statuses,
                        size_t count);

/* The same in a transaction of its own, outside history. "mode" is DB_UPDATE or DB_TRY_UPDATE. */
int cluster_write_status(const char *dir, enum db_mode mode, const char *column,
                         const struct node_status *statuses, size_t count, struct error *err);
