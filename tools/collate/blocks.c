#include "tools/collate/blocks.h"

#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/pool.h"

struct block_index {
    size_t block;
    UT_hash_handle hh;
};

/* Returns the block for a key, adding one if the key is new. The key must outlive the hash
 * table. */
static struct block *block_for(struct blocks *blocks, struct block_index **hash, struct pool *pool,
                               const char *key, size_t length)
{
    struct block_index *place;

    HASH_FIND(hh, *hash, key, length, place);
    if (place)
        return &blocks->items[place->block];
    place = pool_alloc(pool, sizeof(*place));
    place->block = blocks->count;
    HASH_ADD_KEYPTR(hh, *hash, key, length, place);
    return APPEND(blocks);
}

static void gather_by_node(const struct buffer *input, struct blocks *blocks)
{
    const char *line = buffer_text(input), *end = line + input->length;
    struct block_index *hash = NULL;
    struct pool pool = { 0 };

    for (const char *stop; line < end; line = stop + (stop < end)) {
        size_t length = strcspn(line, ": \t\n");
        bool prefixed = length && line[length] == ':';
        const char *node = prefixed ? line : "UNKNOWN", *text = prefixed ? line + length + 1 : line;
        struct block *block;

        stop = memchr(line, '\n', (size_t)(end - line));
        stop = stop ? stop : end;
        length = prefixed ? length : strlen(node);
        block = block_for(blocks, &hash, &pool, node, length);
        if (!block->nodes.count)
            strlist_add_owned(&block->nodes, xstrndup(node, length));
        text += prefixed && *text == ' ';
        buffer_add(&block->text, text, (size_t)(stop - text));
        buffer_add_char(&block->text, '\n');
    }
    HASH_CLEAR(hh, hash);
    pool_free(&pool);
}

static void merge_equal(struct blocks *blocks)
{
    struct blocks merged = { 0 };
    struct block_index *hash = NULL;
    struct pool pool = { 0 };

    FOR_EACH (block, blocks) {
        struct block *same = block_for(&merged, &hash, &pool, block->text.data, block->text.length);

        if (!same->nodes.count) {
            same->text = block->text;
            block->text = (struct buffer){ 0 };
        }
        strlist_add(&same->nodes, block->nodes.items[0]);
    }
    HASH_CLEAR(hh, hash);
    pool_free(&pool);
    blocks_free(blocks);
    *blocks = merged;
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct block *)a)->nodes.items[0],
                  ((const struct block *)b)->nodes.items[0]);
}

int blocks_read(struct blocks *blocks, bool merge, struct error *err)
{
    struct buffer input = { 0 };
    int result = file_read_fd(STDIN_FILENO, "standard input", FILE_INPUT_LIMIT, &input, err);

    if (result == 0)
        gather_by_node(&input, blocks);
    buffer_free(&input);
    if (blocks->count)
        qsort(blocks->items, blocks->count, sizeof(*blocks->items), compare_nodes);
    if (merge)
        merge_equal(blocks);
    return result;
}

void blocks_free(struct blocks *blocks)
{
    FOR_EACH (block, blocks) {
        strlist_free(&block->nodes);
        buffer_free(&block->text);
        free(block->heading);
    }
    free(blocks->items);
    *blocks = (struct blocks){ 0 };
}

void block_print_text(const struct block *block)
{
    fwrite(buffer_text(&block->text), 1, block->text.length, stdout);
}
