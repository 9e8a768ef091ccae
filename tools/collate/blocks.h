/* blocks.h - reads lines of the form "NODE: TEXT" and groups them into blocks, for xcoll and
 * xdshbak. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"

struct block {
    struct strlist nodes; /* sorted */
    struct buffer text;   /* whole lines, without the prefix */
    char *heading;        /* set by the caller, and freed with the block */
};

/* All zero is empty. */
struct blocks {
    struct block *items;
    size_t count;
};

/* Reads standard input. Lines without a prefix go to the node UNKNOWN. With "merge", nodes with the
 * same output share a block. The blocks are sorted by their first node. */
int blocks_read(struct blocks *blocks, bool merge, struct error *err);
void blocks_free(struct blocks *blocks);

void block_print_text(const struct block *block);
