/* file_txn.h - many files that change together. Each is first written beside its place, so a full
 * disk or a missing permission shows before anything is replaced. */
#pragma once

#include <stdbool.h>

#include "common/atomic_file.h"
#include "common/buffer.h"
#include "common/error.h"

enum file_txn_action { FILE_TXN_WRITE, FILE_TXN_COPY, FILE_TXN_LINK, FILE_TXN_REMOVE };

/* All zero is empty. Items take effect in their order. */
struct file_txn {
    struct file_txn_item {
        enum file_txn_action action;
        char *path;
        char *text;                /* the content, the source's path or the link's target */
        struct atomic_file staged; /* This is empty unless the item waits to be published. */
    } * items;
    size_t count;
    char *tmp_list; /* the file that names what waits, or NULL */
};

/* Takes over the path and copies the text. What is in place already is not added. */
void file_txn_add(struct file_txn *txn, enum file_txn_action action, char *path, const char *text);

/* Keeps the first "count" items of a batch that is not staged. */
void file_txn_truncate(struct file_txn *txn, size_t count);

/* The drafts are first named in the file "list" in "folder", so that they can be found after a
 * kill; those that it still names are removed. Hold one lock from this call until the batch is
 * published or freed. */
int file_txn_stage(struct file_txn *txn, const char *dir, const char *list, struct error *err);
int file_txn_publish(struct file_txn *txn, struct error *err);

/* Removes the drafts that the list names, unless a command holds that lock, a file in "folder". */
void file_txn_remove_abandoned(const char *dir, const char *list, const char *lock);

/* Appends a line for each item, for a dry run. */
void file_txn_describe(const struct file_txn *txn, struct buffer *lines);

/* Removes what was staged and not published. */
void file_txn_free(struct file_txn *txn);
