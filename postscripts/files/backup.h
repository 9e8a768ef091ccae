/* backup.h - what stood in a placement's place, held in memory so that it can be put back. */
#pragma once

#include "postscripts/files/file_install.h"

/* All zero is none. */
struct backup {
    bool is_saved;
    struct file_install install; /* the way back */
    struct manifest_entry entry;
    struct buffer content;
    bool is_link; /* "content" is its target */
};

/* Call just before file_install_apply. Only the first call counts. */
int backup_save(struct backup *backup, const struct file_install *install, struct error *err);

/* Leaves it empty, even if it fails. */
int backup_restore(struct backup *backup, const struct install_ctx *installer, struct error *err);
void backup_free(struct backup *backup);
