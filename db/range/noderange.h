/* noderange.h - sets of nodes, in xCAT's notation. See noderange(7). */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

enum {
    RANGE_UNKNOWN_TOO = 1,      /* names that are neither node nor group are kept, not refused */
    RANGE_KNOWN_EXCLUSIONS = 2, /* but after a "-" they are refused all the same */
    RANGE_EXCLUDED_TOO = 4,     /* site.excludenodes is not taken out */
};

/* Fills an empty list with the nodes, sorted bytewise; it stays empty after a failure. An unknown
 * name is ERR_NOT_FOUND. The result may be empty. */
int noderange_expand(struct db *db, const char *range, struct strlist *nodes, struct error *err);
int noderange_names(struct db *db, const char *range, unsigned flags, struct strlist *names,
                    struct error *err);

/* A short noderange for the names, in any order, such as "cn[01-04,09],login". The caller frees
 * it. */
char *noderange_fold(const struct strlist *names) NEVER_NULL;
