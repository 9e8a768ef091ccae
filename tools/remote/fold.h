/* fold.h - implements --fold, which prints identical output once, under the range of the nodes
 * that produced it. */
#pragma once

#include <stdio.h>

#include "common/spool.h"
#include "engine/node_buckets.h"

/* A zeroed fold is empty. Each distinct output is stored once, in a temporary file. */
struct fold {
    struct node_bucket *buckets;
    FILE *store;
};

/* Adds a node's output. Output that cannot be stored is printed at once. */
void fold_add(struct fold *fold, const char *node, const struct spool *output);

/* Prints each distinct output under its nodes, and empties the fold. */
void fold_finish(struct fold *fold);
