/* noderange.h - sets of nodes, in xCAT's notation. See noderange(7). */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

enum {
    RANGE_UNKNOWN_TOO = 1,  /* names that are neither node nor group are kept, not refused */
    RANGE_EXCLUDED_TOO = 2, /* site.excludenodes is not taken out */
    RANGE_MISSING_FILE_IS_EMPTY = 4, /* if the range is that file and nothing else */
};

/* Fills an empty list with the nodes, sorted bytewise; it stays empty after a failure. An unknown
 * name is ERR_NOT_FOUND. The result may be empty. An exclusion that cannot be read is an error,
 * whatever the flags, since it would leave in what was to be spared. */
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

/* Takes those nodes out of the list, for a command that chooses nodes without a noderange. */
int noderange_drop_excluded(struct db *db, struct strlist *nodes, struct error *err);

/* A short noderange for the names, in any order, such as "cn[01-04,09],login". The caller frees
 * it. */
char *noderange_fold(const struct strlist *names) NEVER_NULL;
