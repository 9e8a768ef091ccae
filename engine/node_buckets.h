/* node_buckets.h - nodes gathered under what they have in common, in the order in which that came.
 */
#pragma once

#include <sys/types.h>

#include "common/hash.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* A set of groups is a pointer to its first; NULL is empty. Follow "hh.next". */
struct node_bucket {
    char *key;
    struct strlist nodes;
    char *example;    /* for the user of the set; freed with it */
    off_t from, size; /* likewise */
    UT_hash_handle hh;
};

/* The group is new if it has one node. */
struct node_bucket *node_buckets_add(struct node_bucket **buckets, const char *key,
                                     const char *node) __attribute__((returns_nonnull));

/* By their first node, so that the order does not depend on which node was quickest. */
void node_buckets_sort_by_name(struct node_bucket **buckets);
void node_buckets_sort_by_size(struct node_bucket **buckets); /* the largest first */

/* Gives "RANGE: KEY" for each to db_warn or db_fault, and empties the set. */
void node_buckets_note(struct node_bucket **buckets, struct db *db,
                       void (*note)(struct db *db, const char *format, ...));

void node_buckets_free(struct node_bucket **buckets);
