#include "engine/node_buckets.h"

#include "db/noderange/noderange.h"

struct node_bucket *node_buckets_add(struct node_bucket **buckets, const char *key,
                                     const char *node)
{
    struct node_bucket *bucket;

    HASH_FIND_STR(*buckets, key, bucket);
    if (!bucket) {
        bucket = xcalloc(1, sizeof(*bucket));
        bucket->key = xstrdup(key);
        HASH_ADD_KEYPTR(hh, *buckets, bucket->key, strlen(bucket->key), bucket);
    }
    strlist_add(&bucket->nodes, node);
    return bucket;
}

static int compare_names(const struct node_bucket *a, const struct node_bucket *b)
{
    return strverscmp(a->nodes.items[0], b->nodes.items[0]);
}

static int compare_sizes(const struct node_bucket *a, const struct node_bucket *b)
{
    return (a->nodes.count < b->nodes.count) - (a->nodes.count > b->nodes.count);
}

static void sort(struct node_bucket **buckets,
                 int (*compare)(const struct node_bucket *, const struct node_bucket *))
{
    HASH_SORT(*buckets, compare);
}

void node_buckets_sort_by_name(struct node_bucket **buckets)
{
    for (struct node_bucket *bucket = *buckets; bucket; bucket = bucket->hh.next)
        strlist_sort(&bucket->nodes);
    sort(buckets, compare_names);
}

void node_buckets_sort_by_size(struct node_bucket **buckets)
{
    sort(buckets, compare_sizes);
}

void node_buckets_list(struct node_bucket **buckets, struct strlist *lines)
{
    for (const struct node_bucket *bucket = *buckets; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);

        strlist_addf(lines, "%s: %s", range, bucket->key);
        free(range);
    }
    node_buckets_free(buckets);
}

void node_buckets_note(struct node_bucket **buckets, struct db *db,
                       void (*note)(struct db *db, const char *format, ...))
{
    struct strlist lines = { 0 };

    node_buckets_list(buckets, &lines);
    FOR_EACH (line, &lines)
        note(db, "%s", *line);
    strlist_free(&lines);
}

void node_buckets_free(struct node_bucket **buckets)
{
    struct node_bucket *next = *buckets;

    HASH_CLEAR(hh, *buckets);
    while (next) {
        struct node_bucket *bucket = next;

        next = bucket->hh.next;
        strlist_free(&bucket->nodes);
        free(bucket->key);
        free(bucket->example);
        free(bucket);
    }
}
