/* batch.h - many files that change together. Each is first written beside its place, so a full
 * disk or a missing permission shows before anything is replaced. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/error.h"

enum batch_action { BATCH_WRITE, BATCH_COPY, BATCH_LINK, BATCH_REMOVE };

/* All zero is empty. Items take effect in their order. */
struct batch {
    struct batch_item {
        enum batch_action action;
        char *path;
        char *text;   /* the content, the source's path or the link's target */
        char *staged; /* where it waits, or NULL */
    } * items;
    size_t count;
    char *draft_list; /* the file that names what waits, or NULL */
};

/* Takes over the path and copies the text. What is in place already is not added. */
void batch_add(struct batch *batch, enum batch_action action, char *path, const char *text);

/* Keeps the first "count" items of a batch that is not staged. */
void batch_truncate(struct batch *batch, size_t count);

/* The drafts are first named in the file "list" in "folder", so that they can be found after a
 * kill; those that it still names are removed. Hold one lock from this call until the batch is
 * published or freed. */
int batch_stage(struct batch *batch, const char *folder, const char *list, struct error *err);
int batch_publish(struct batch *batch, struct error *err);

/* Removes the drafts that the list names, unless a command holds that lock, a file in "folder". */
void batch_remove_abandoned(const char *folder, const char *list, const char *lock);

/* Appends a line for each item, for a dry run. */
void batch_describe(const struct batch *batch, struct buffer *lines);

/* Removes what was staged and not published. */
void batch_free(struct batch *batch);
