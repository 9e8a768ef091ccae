#include "tools/remote/fold.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "db/noderange/noderange.h"

#define RULE "===================================="

static void print_heading(const char *range, size_t count)
{
    if (count > 1)
        printf(RULE "\n%s (%zu)\n" RULE "\n", range, count);
    else
        printf(RULE "\n%s\n" RULE "\n", range);
}

static void read_kept(const struct spool *output, struct buffer *text)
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
    read_kept(output, &text);
    bucket = node_buckets_add(&fold->buckets, digest_of_bytes(text.data, text.length).text, node);
    if (bucket->nodes.count == 1 && !store(fold, bucket, &text))
        bucket->size = 0;
    if (!bucket->size) {
        print_heading(node, 1);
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

    print_heading(range, bucket->nodes.count);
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

void fold_finish(struct fold *fold)
{
    node_buckets_sort_by_name(&fold->buckets);
    for (const struct node_bucket *bucket = fold->buckets; bucket; bucket = bucket->hh.next)
        if (bucket->size)
            print_bucket(fold, bucket);
    node_buckets_free(&fold->buckets);
    if (fold->store)
        fclose(fold->store);
    fold->store = NULL;
}
