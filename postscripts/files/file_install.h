/* file_install.h - one file or folder of a manifest, compared with the node and put in place. */
#pragma once

#include "common/content/digest_cache.h"
#include "postscripts/cache/cache.h"
#include "postscripts/files/owners.h"

/* What all placements of a script share. */
struct install_ctx {
    const struct script_ctx *ctx;
    struct digest_cache *digest_cache;
    struct owners owners;
    bool flushes; /* a file is on the disk before it takes the old one's place */
};

enum file_difference {
    DIFFERS_NOT,
    DIFFERS_MISSING,
    DIFFERS_CONTENT,
    DIFFERS_PERMISSIONS, /* only in owner or mode */
};

struct file_permissions {
    uid_t owner;
    gid_t group;
    mode_t mode;
};

/* All zero is empty. */
struct file_install {
    const struct manifest_entry *entry;
    char *path;
    enum file_difference difference;
    bool takes_over; /* there is a regular file, whose extended attributes stay */
    struct file_permissions now, wanted;
};

void install_ctx_init(struct install_ctx *installer, const struct script_ctx *ctx, bool flushes);
void install_ctx_free(struct install_ctx *installer);

/* Changes nothing. The item must outlive the placement. */
int file_install_observe(struct file_install *install, struct install_ctx *installer,
                         const struct manifest_entry *entry, struct error *err);
bool file_install_needs_content(const struct file_install *install);

/* A file is replaced atomically; a symbolic link in its place is replaced, not followed. Without
 * "content" it comes from the cache, or else straight from the management node. */
int file_install_apply(const struct file_install *install, const struct install_ctx *installer,
                       const struct buffer *content, struct error *err);
void file_install_free(struct file_install *install);
