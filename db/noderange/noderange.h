/* noderange.h - expands and folds noderanges, xCAT's notation for sets of nodes. noderange(7)
 * describes the syntax. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

enum {
    RANGE_UNKNOWN_TOO = 1,           /* keep names that are neither a node nor a group */
    RANGE_EXCLUDED_TOO = 2,          /* do not remove the nodes in site.excludenodes */
    RANGE_MISSING_FILE_IS_EMPTY = 4, /* only if the range is just that one ^file */
    RANGE_STORED = 8, /* it comes from a definition or a synclist, so the environment has no say */
};

/* These fill an empty list with the nodes of a range, sorted bytewise. The result may be empty, and
 * is always empty after a failure. An unknown name fails with ERR_NOT_FOUND. An exclusion that
 * cannot be read is an error whatever the flags, because ignoring it would include nodes that the
 * user meant to exclude. */
int noderange_expand(struct db *db, const char *range, struct strlist *nodes, struct error *err);
int noderange_names(struct db *db, const char *range, unsigned flags, struct strlist *names,
                    struct error *err);

/* Does the same as noderange_expand(), and fills the empty list "spared" with the nodes that the
 * range itself excludes with "-", sorted. A node that another term takes in again is not among
 * them.
 */
int noderange_expand_sparing(struct db *db, const char *range, struct strlist *nodes,
                             struct strlist *spared, struct error *err);

/* Fills an empty list with the nodes that site.excludenodes names, sorted. */
int noderange_excluded(struct db *db, struct strlist *nodes, struct error *err);

/* Removes the nodes in site.excludenodes from the list, for a command that selects nodes without a
 * noderange. */
int noderange_drop_excluded(struct db *db, struct strlist *nodes, struct error *err);

/* Returns a short noderange for the names, such as "cn[01-04,09],login". The names may be in any
 * order. The caller frees the result. */
char *noderange_fold(const struct strlist *names) NEVER_NULL;
