/* cache.h - what many nodes share, worked out once for each handle. */
#pragma once

#include "common/hash.h"
#include "common/nic/column.h"
#include "common/pool.h"
#include "db/expression/expression.h"
#include "db/store/rows.h"

/* One text of nodelist.groups. */
struct group_chain {
    struct strlist groups;
    struct row *const **anchors[TABLE_COUNT]; /* for each group; made on first use */
    UT_hash_handle hh;
};

/* Texts are those of cells, so they outlive the cache. */
struct group_chain *cached_group_chain(struct db *db, const char *groups);

/* The enabled row of the lineage's nth group, or NULL. */
const struct row *group_chain_row(struct db *db, struct group_chain *chain,
                                  const struct table *table, size_t nth);

const struct expression *cached_expression(struct db *db, const char *text, struct error *err);
const struct nic_column *cached_nic_column(struct db *db, const char *text, struct error *err);

/* Whether site.hierarchicalattrs names the column. */
bool cached_is_hierarchical(struct db *db, const char *column);

/* Enabled rows of nodelist, in the table's order. */
struct membership {
    struct rows members;
    bool is_stale;     /* it may hold rows twice, out of order, or that have left */
    UT_hash_handle hh; /* the key is the group's name */
};

/* A hash of all groups that nodes name, and some without members; valid until it is asked for after
 * a change. */
struct membership *cached_memberships(struct db *db);
const struct rows *cached_members(struct db *db, const char *group);

/* The nodes by the value that one attribute has for them. */
struct value_index {
    struct membership *by_value;
    const char *fault; /* of the first node whose value cannot be evaluated, or NULL */
    bool filled;
    struct pool pool;
    UT_hash_handle hh;
};

/* An empty one for the caller to fill, if the key is new or any row has changed since. */
struct value_index *cached_value_index(struct db *db, const char *key);
