/* cluster.h - reads the definitions in the form that a run needs.
 *
 * Open the database with db_open(dir, DB_READ, err), and close it before any network I/O. To expand
 * a noderange, see noderange/noderange.h.
 *
 * To read a table directly, loop over db_rows(db, table_named("routes")), skip the rows for which
 * row_is_disabled() is true, and use row_name() and row_cell(). To look up one row, use
 * db_enabled_row() or site_value(). None of these returns an error, so call db_status() once before
 * you act on their results. */
#pragma once

#include "common/nic/network.h"
#include "common/pairs.h"
#include "db/noderange/noderange.h"
#include "db/objects/object.h"

/* Reads an attribute, named as in lsdef, of a node that was opened with object_open(). *value is
 * NULL if the attribute is unset, and is valid until object_close().
 *
 * A NIC attribute without ".NIC" gives the whole column, as NIC!VALUE,NIC!VALUE. If one NIC's
 * expression cannot be evaluated, it is left as it is stored, so that only that NIC fails;
 * cluster_conflicts() reports the reason. */
int node_value(struct object *node, const char *attribute, const char **value, struct error *err);

/* Appends the entries of "postscripts" or "postbootscripts" in the order in which they run: first
 * those of xcatdefaults, then the image's, then the node's. Duplicates are dropped. */
int node_scripts(struct object *node, const char *attribute, struct strlist *scripts,
                 struct error *err);

/* Appends the enabled networks. */
int cluster_networks(struct db *db, struct networks *networks, struct error *err);

/* A NIC that a run must not configure, because its definition has a problem. */
struct conflict {
    char *node, *nic; /* "" for the node's ip */
    char *text;       /* the reason and the fix, without naming this node or NIC */
};

/* Conflicts, in the order in which the nodes were given. A zeroed struct is an empty list. */
struct conflicts {
    struct conflict *items;
    size_t count;
};

/* Finds the NICs of these nodes whose address another node has too, or whose expression cannot be
 * evaluated. */
int cluster_conflicts(struct db *db, const struct strlist *nodes, struct conflicts *conflicts,
                      struct error *err);
void conflicts_free(struct conflicts *conflicts);

struct node_status {
    const char *node, *status;
};

/* Sets the column "status" or "updatestatus" of each node, and the time that goes with it. Nodes
 * that no longer exist are skipped. */
void cluster_set_status(struct db *db, const char *column, const struct node_status *statuses,
                        size_t count);

/* Returns a value of "statustime" in seconds since 1970, or 0 if it is NULL or not such a time. */
int64_t cluster_status_time(const char *text);

/* Stores what a node's scripts have reported: its status under the name "", and the states of
 * applications, which are merged into its appstatus. */
void cluster_set_reported(struct db *db, const char *node, const struct pairs *statuses);

/* Like cluster_set_status(), but opens the database and commits, without an entry in history.
 * "mode" is DB_UPDATE or DB_TRY_UPDATE. */
int cluster_write_status(const char *dir, enum db_mode mode, const char *column,
                         const struct node_status *statuses, size_t count, struct error *err);
