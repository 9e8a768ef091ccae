/* fold.h - implements --fold, which prints identical output once, under the range of the nodes
 * that produced it. Of the nodes that are then still alone, those are joined whose output differs
 * only in their own names and addresses; see own_words.h. */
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
void fold_finish(struct fold *fold, const char *state_dir);

/* Joins buckets whose keys are messages in the same way, and sorts them by name. */
void fold_messages(struct node_bucket **buckets, const char *state_dir);

/* Appends what a spool has kept, with a note in the place of what it has not. */
void fold_read_output(const struct spool *output, struct buffer *text);

/* Prints the heading of a block of output from "count" nodes. "legend" may be NULL. */
void fold_print_heading(const char *range, size_t count, const char *legend);
