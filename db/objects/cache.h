/* cache.h - caches results that many nodes share, such as parsed group lists and compiled
 * expressions. The cache belongs to a database handle. */
#pragma once

#include "common/hash.h"
#include "common/nic/column.h"
#include "common/pool.h"
#include "db/expression/expression.h"
#include "db/store/rows.h"

/* One parsed value of nodelist.groups. */
struct group_chain {
    struct strlist groups;
    struct row *const **anchors[TABLE_COUNT]; /* each group's rows per table; filled on first use */
    UT_hash_handle hh;
};

/* Returns the parsed form of a list of groups. The string is not copied; it must be a cell's, so
 * that it outlives the cache. */
struct group_chain *cached_group_chain(struct db *db, const char *groups);

/* Returns the enabled row of the chain's nth group in a table, or NULL. */
const struct row *group_chain_row(struct db *db, struct group_chain *chain,
                                  const struct table *table, size_t nth);

const struct expression *cached_expression(struct db *db, const char *text, struct error *err);
const struct nic_column *cached_nic_column(struct db *db, const char *text, struct error *err);

/* Whether site.hierarchicalattrs names the column. */
bool cached_is_hierarchical(struct db *db, const char *column);

/* The enabled rows of nodelist that belong to one group, in the table's order. */
struct membership {
    struct rows members;
    bool is_stale;     /* it may have duplicates, former members, or the wrong order */
    UT_hash_handle hh; /* the key is the group's name */
};

/* Returns a hash table of all groups that nodes belong to; it may also hold groups without members.
 * It is valid until this is called again after a change. */
struct membership *cached_memberships(struct db *db);
const struct rows *cached_members(struct db *db, const char *group);

/* An index of the nodes by their value of one attribute. */
struct value_index {
    struct membership *by_value;
    const char *fault; /* the error of the first node whose value cannot be evaluated, or NULL */
    bool filled;
    struct pool pool;
    UT_hash_handle hh;
};

/* Returns the index for a key. It is empty, for the caller to fill, if the key is new or if any row
 * has changed since it was filled. */
struct value_index *cached_value_index(struct db *db, const char *key);
