/* backup.h - keeps in memory what was at a path before a file was installed there, so that the
 * change can be undone. */
#pragma once

#include "postscripts/files/file_install.h"

/* A zeroed struct holds no backup. */
struct backup {
    bool is_saved;
    struct file_install install; /* Applying this restores the old file. */
    struct manifest_entry entry;
    struct buffer content;
    bool is_link; /* The old file was a symbolic link, and "content" is its target. */
};

/* Saves what is at the path. Call this just before file_install_apply(). Later calls keep the first
 * backup. */
int backup_save(struct backup *backup, const struct file_install *install, struct error *err);

/* Restores what was saved. The backup is empty afterwards, even after a failure. */
int backup_restore(struct backup *backup, const struct install_ctx *installer, struct error *err);
void backup_free(struct backup *backup);
