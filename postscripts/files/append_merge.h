/* append_merge.h - APPEND and MERGE: items that change part of a file that the node has.
 *
 * The node remembers what it appended last, and changes only those lines. */
#pragma once

#include "postscripts/files/file_install.h"

/* All zero is empty. */
struct append_merge {
    struct buffer addition; /* the item's content */
    struct buffer old, new;
    const char *action;
    struct manifest_entry whole; /* the file as it should be */
};

bool is_append_or_merge(const struct manifest_entry *entry);

/* Changes nothing. The placement points into the amendment. */
int append_merge_observe(struct append_merge *append_merge, struct file_install *install,
                         struct install_ctx *installer, const struct manifest_entry *entry,
                         struct error *err);

/* Observes again first; an account file is locked meanwhile, as useradd locks it. */
int append_merge_apply(struct append_merge *append_merge, struct file_install *install,
                       struct install_ctx *installer, const struct manifest_entry *entry,
                       struct error *err);

/* Call once what append_merge_apply has written is to stay. Lines that were found are not
 * remembered: they are the node's own. */
int append_merge_remember(const struct append_merge *append_merge,
                          const struct manifest_entry *entry, struct error *err);
void append_merge_free(struct append_merge *append_merge);
