/* append_merge.h - a synclist's APPEND and MERGE entries, which change part of an existing file.
 *
 * The node remembers the lines that it last appended, so that a later run replaces only those. */
#pragma once

#include "postscripts/files/file_install.h"

/* The state of one APPEND or MERGE entry. A zeroed struct is empty. */
struct append_merge {
    struct buffer addition; /* This is the content to append or merge. */
    struct buffer old, new;
    const char *action;
    struct manifest_entry whole; /* This describes the whole file as it should be. */
};

bool is_append_or_merge(const struct manifest_entry *entry);

/* Computes the new content and compares it with the file, without changing the node. Afterwards
 * *install points into *append_merge. */
int append_merge_observe(struct append_merge *append_merge, struct file_install *install,
                         struct install_ctx *installer, const struct manifest_entry *entry,
                         struct error *err);

/* This is called just before the file is written. "memory" names the files in which APPEND is about
 * to remember something. */
struct append_merge_hook {
    void (*before_write)(const void *context, const struct strlist *memory);
    const void *context;
};

/* Reads the file again and writes the new content. For an account file such as /etc/passwd, this
 * holds the lock that useradd uses. */
int append_merge_apply(struct append_merge *append_merge, struct file_install *install,
                       struct install_ctx *installer, const struct manifest_entry *entry,
                       const struct append_merge_hook *hook, struct error *err);

/* Takes that lock, and returns a descriptor that releases it when closed. */
int account_files_lock(struct error *err);

/* Records the appended lines. Call this once the result of append_merge_apply() is final. Lines
 * that were already in the file are not recorded, because they are the node's own. */
int append_merge_remember(const struct append_merge *append_merge,
                          const struct manifest_entry *entry, struct error *err);
void append_merge_free(struct append_merge *append_merge);
