#include "tools/remote/fold.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/remote/own_words.h"

#define RULE "===================================="

void fold_print_heading(const char *range, size_t count, const char *legend)
{
    printf(RULE "\n%s", range);
    if (count > 1)
        printf(" (%zu)", count);
    printf("%s%s\n" RULE "\n", legend ? "\n" : "", legend ? legend : "");
}

void fold_read_output(const struct spool *output, struct buffer *text)
{
    spool_read(output, 0, output->length < SPOOL_HALF ? output->length : SPOOL_HALF, text);
    if (output->length > 2 * SPOOL_HALF || output->broken)
        buffer_printf(text, "\n[not all of %" PRIu64 " bytes is shown]\n", output->length);
    spool_read(output, SPOOL_HALF, output->length, text);
}

static bool store(struct fold *fold, struct node_bucket *bucket, const struct buffer *text)
{
    fold->store = fold->store ? fold->store : tmpfile();
    bucket->from = fold->store ? lseek(fileno(fold->store), 0, SEEK_END) : -1;
    bucket->size = (off_t)text->length;
    return bucket->from >= 0 &&
           write(fileno(fold->store), text->data, text->length) == bucket->size;
}

void fold_add(struct fold *fold, const char *node, const struct spool *output)
{
    struct buffer text = { 0 };
    struct node_bucket *bucket;

    if (!output->length)
        return;
    fold_read_output(output, &text);
    bucket = node_buckets_add(&fold->buckets, digest_of_bytes(text.data, text.length).text, node);
    if (bucket->nodes.count == 1 && !store(fold, bucket, &text))
        bucket->size = 0;
    if (!bucket->size) {
        fold_print_heading(node, 1, NULL);
        fwrite(text.data, 1, text.length, stdout);
        putchar('\n');
    }
    buffer_free(&text);
}

static void print_bucket(const struct fold *fold, const struct node_bucket *bucket)
{
    char *range = noderange_fold(&bucket->nodes), bytes[65536];
    off_t at = bucket->from, end = at + bucket->size;
    ssize_t got;

    fold_print_heading(range, bucket->nodes.count, NULL);
    while (at < end &&
           (got = pread(fileno(fold->store), bytes,
                        end - at < (off_t)sizeof(bytes) ? (size_t)(end - at) : sizeof(bytes), at)) >
               0) {
        fwrite(bytes, 1, (size_t)got, stdout);
        at += got;
    }
    puts(at < end ? "[the rest cannot be read back]\n" : "");
    free(range);
}

/* Returns the own words of each bucket's node, in the buckets' order. A bucket with several nodes
 * has none. They are all read at once, so that the database is closed before anything is printed.
 */
static struct pairs *read_own_words(const struct node_bucket *buckets, const char *state_dir)
{
    struct pairs *words = xcalloc(HASH_COUNT(buckets) + 1, sizeof(*words)), *next = words;
    struct error only_names;
    struct db *db = HASH_COUNT(buckets) > 1 ? db_open(state_dir, DB_READ, &only_names) : NULL;

    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next, next++)
        if (bucket->nodes.count == 1 && HASH_COUNT(buckets) > 1)
            own_words_read(db, bucket->nodes.items[0], next);
    db_close(db);
    return words;
}

static void free_own_words(struct pairs *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pairs_free(&words[i]);
    free(words);
}

/* Appends the text with placeholders to *general, and returns the remark that explains them, which
 * the caller frees. Returns NULL if the text is to stay as it is. */
static char *generalize(const struct pairs *words, const struct buffer *text,
                        struct buffer *general)
{
    struct strlist used = { 0 };
    char *legend = NULL;

    if (words->count && own_words_replace(words, text, general, &used)) {
        char *names = strlist_join(&used, ", ");

        legend = xasprintf("(each with its own %s)", names);
        free(names);
    }
    strlist_free(&used);
    return legend;
}

/* Does the same with the output that is stored for a bucket. */
static char *generalize_stored(const struct fold *fold, const struct node_bucket *bucket,
                               const struct pairs *words, struct buffer *general)
{
    struct buffer text = { 0 };
    char *legend = NULL, *bytes;

    if (!words->count || !bucket->size)
        return NULL;
    bytes = xmalloc((size_t)bucket->size);
    if (pread(fileno(fold->store), bytes, (size_t)bucket->size, bucket->from) == bucket->size) {
        buffer_add(&text, bytes, (size_t)bucket->size);
        legend = generalize(words, &text, general);
    }
    free(bytes);
    buffer_free(&text);
    return legend;
}

/* Returns the group of several nodes that a bucket has joined, or NULL. A bucket's "example" is the
 * key of its group. */
static struct node_bucket *group_of(const struct node_bucket *bucket, struct node_bucket *groups)
{
    struct node_bucket *group = NULL;

    if (bucket->example)
        HASH_FIND_STR(groups, bucket->example, group);
    return group && group->nodes.count > 1 ? group : NULL;
}

static void join_group(struct node_bucket **groups, struct node_bucket *bucket, const char *key)
{
    bucket->example = xstrdup(key);
    node_buckets_add(groups, key, bucket->nodes.items[0]);
}

/* Prints the group's output, which is that of "bucket" with placeholders. */
static void print_group(const struct fold *fold, const struct node_bucket *group,
                        const struct node_bucket *bucket, const struct pairs *words)
{
    struct buffer general = { 0 };
    char *legend = generalize_stored(fold, bucket, words, &general);
    char *range = noderange_fold(&group->nodes);

    fold_print_heading(range, group->nodes.count, legend);
    fwrite(buffer_text(&general), 1, general.length, stdout);
    puts(legend ? "" : "[the output cannot be read back]\n");
    buffer_free(&general);
    free(legend);
    free(range);
}

void fold_messages(struct node_bucket **buckets, const char *state_dir)
{
    struct pairs *words = read_own_words(*buckets, state_dir), *next = words;
    struct node_bucket *groups = NULL, *joined = NULL;

    for (struct node_bucket *bucket = *buckets; bucket; bucket = bucket->hh.next, next++) {
        struct buffer text = { 0 }, general = { 0 };
        char *legend;

        buffer_add_text(&text, bucket->key);
        legend = generalize(next, &text, &general);
        if (legend) {
            buffer_printf(&general, " %s", legend);
            join_group(&groups, bucket, buffer_text(&general));
        }
        free(legend);
        buffer_free(&text);
        buffer_free(&general);
    }
    for (const struct node_bucket *bucket = *buckets; bucket; bucket = bucket->hh.next)
        FOR_EACH (node, &bucket->nodes)
            node_buckets_add(&joined, group_of(bucket, groups) ? bucket->example : bucket->key,
                             *node);
    free_own_words(words, HASH_COUNT(*buckets));
    node_buckets_free(&groups);
    node_buckets_free(buckets);
    node_buckets_sort_by_name(&joined);
    *buckets = joined;
}

static struct node_bucket *group_outputs(const struct fold *fold, const struct pairs *words)
{
    struct node_bucket *groups = NULL;

    for (struct node_bucket *bucket = fold->buckets; bucket; bucket = bucket->hh.next, words++) {
        struct buffer general = { 0 };
        char *legend = generalize_stored(fold, bucket, words, &general);

        if (legend)
            join_group(&groups, bucket, digest_of_bytes(general.data, general.length).text);
        free(legend);
        buffer_free(&general);
    }
    return groups;
}

void fold_finish(struct fold *fold, const char *state_dir)
{
    struct node_bucket *groups;
    struct pairs *words, *next;

    node_buckets_sort_by_name(&fold->buckets);
    next = words = read_own_words(fold->buckets, state_dir);
    groups = group_outputs(fold, words);
    for (const struct node_bucket *bucket = fold->buckets; bucket;
         bucket = bucket->hh.next, next++) {
        const struct node_bucket *group = group_of(bucket, groups);

        if (group && text_equal(group->nodes.items[0], bucket->nodes.items[0]))
            print_group(fold, group, bucket, next);
        else if (!group && bucket->size)
            print_bucket(fold, bucket);
    }
    free_own_words(words, HASH_COUNT(fold->buckets));
    node_buckets_free(&groups);
    node_buckets_free(&fold->buckets);
    if (fold->store)
        fclose(fold->store);
    fold->store = NULL;
}
