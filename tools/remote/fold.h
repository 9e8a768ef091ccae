/* fold.h - --fold: equal output is printed once, under its nodes' range. */
#pragma once

#include <stdio.h>

#include "common/spool.h"
#include "engine/node_buckets.h"

/* All zero is empty. Each different output is kept once, in a file. */
struct fold {
    struct node_bucket *buckets;
    FILE *store;
};

/* If it cannot be kept, it is printed at once. */
void fold_add(struct fold *fold, const char *node, const struct spool *output);

/* Prints the groups, and leaves the fold empty. */
void fold_finish(struct fold *fold);
