/* node_buckets.h - groups nodes by a string, such as an error message, so that the string can be
 * printed once with a noderange. Buckets keep the order in which they were created. */
#pragma once

#include <sys/types.h>

#include "common/hash.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* A set of buckets is a pointer to its first bucket, or NULL if empty. Iterate with "hh.next". */
struct node_bucket {
    char *key;
    struct strlist nodes;
    char *example;         /* for the caller's use; freed with the set */
    off_t from, size;      /* for the caller's use */
    bool example_is_cause; /* for the caller too */
    UT_hash_handle hh;
};

/* Adds the node to the bucket for "key", creating the bucket if needed, and returns the bucket.
 * Both strings are copied. A bucket that then has one node is new. */
struct node_bucket *node_buckets_add(struct node_bucket **buckets, const char *key,
                                     const char *node) __attribute__((returns_nonnull));

/* Sorts the nodes in each bucket, and the buckets by their first node, so that the order does not
 * depend on which node finished first. */
void node_buckets_sort_by_name(struct node_bucket **buckets);
void node_buckets_sort_by_size(struct node_bucket **buckets); /* the largest first */

/* Calls "note", which is db_warn or db_fault, with "RANGE: KEY" for each bucket, then frees the
 * set. */
void node_buckets_note(struct node_bucket **buckets, struct db *db,
                       void (*note)(struct db *db, const char *format, ...));

/* Appends "RANGE: KEY" to *lines for each bucket, then frees the set. */
void node_buckets_list(struct node_bucket **buckets, struct strlist *lines);

void node_buckets_free(struct node_bucket **buckets);
