/* file_txn.h - changes many files together.
 *
 * Staging writes each new file under a temporary name next to its destination, so a full disk or a
 * missing permission is found before anything is replaced. Publishing then renames the files one by
 * one. */
#pragma once

#include <stdbool.h>

#include "common/atomic_file.h"
#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

enum file_txn_action { FILE_TXN_WRITE, FILE_TXN_COPY, FILE_TXN_LINK, FILE_TXN_REMOVE };

/* A list of changes, applied in order. A zeroed struct is an empty list. */
struct file_txn {
    struct file_txn_item {
        enum file_txn_action action;
        char *path;
        char *text;                /* the content, the source's path or the link's target */
        struct atomic_file staged; /* This is empty unless the item waits to be published. */
    } * items;
    size_t count;
    struct strlist kept; /* the files that are as wanted, but for their SELinux labels perhaps */
    char *tmp_list;      /* the file that lists the temporary files, or NULL */
};

/* Adds a change, unless the file is already as wanted. Takes ownership of "path" and copies
 * "text". */
void file_txn_add(struct file_txn *txn, enum file_txn_action action, char *path, const char *text);

/* Drops all but the first "count" items. The transaction must not have been staged. */
void file_txn_truncate(struct file_txn *txn, size_t count);

/* Writes and flushes the temporary files. Their names are first recorded in the file "list" in
 * "dir", so that they can be cleaned up if the process is killed; files left in an earlier list are
 * removed. Wrong labels of the files that need no other change are mended at once. Hold the same
 * lock from this call until the transaction is published or freed. */
int file_txn_stage(struct file_txn *txn, const char *dir, const char *list, struct error *err);
/* Renames the staged files into place and performs the removals. Stops at the first failure, and
 * does not undo the changes before it. */
int file_txn_publish(struct file_txn *txn, struct error *err);

/* Removes the temporary files that a killed command left in "list", unless some command holds
 * "lock". Both are names of files in "dir". */
void file_txn_remove_abandoned(const char *dir, const char *list, const char *lock);

/* Appends a description of each change to *lines, for a dry run. */
void file_txn_describe(const struct file_txn *txn, struct buffer *lines);

/* Frees the transaction, and removes any temporary files that were not published. */
void file_txn_free(struct file_txn *txn);
