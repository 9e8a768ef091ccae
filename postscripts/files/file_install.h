/* file_install.h - compares one file or directory of a manifest with the node, and installs it. */
#pragma once

#include "common/content/digest_cache.h"
#include "postscripts/cache/cache.h"
#include "postscripts/files/owners.h"

/* The state that all file installations of one script share. */
struct install_ctx {
    const struct script_ctx *ctx;
    struct digest_cache *digest_cache;
    struct owners owners;
    bool flushes; /* Each new file is flushed to disk before it replaces the old one. */
};

enum file_difference {
    DIFFERS_NOT,
    DIFFERS_MISSING,
    DIFFERS_CONTENT,
    DIFFERS_PERMISSIONS, /* Only the owner, group or mode differs. */
};

struct file_permissions {
    uid_t owner;
    gid_t group;
    mode_t mode;
};

/* How one manifest entry differs from the node. A zeroed struct is empty. */
struct file_install {
    const struct manifest_entry *entry;
    char *path;
    enum file_difference difference;
    bool takes_over; /* A regular file exists, and its extended attributes are kept. */
    struct file_permissions now, wanted;
};

void install_ctx_init(struct install_ctx *installer, const struct script_ctx *ctx, bool flushes);
void install_ctx_free(struct install_ctx *installer);

/* Compares the entry with the node and fills *install, without changing the node. The entry must
 * outlive *install. */
int file_install_observe(struct file_install *install, struct install_ctx *installer,
                         const struct manifest_entry *entry, struct error *err);
bool file_install_needs_content(const struct file_install *install);

/* Makes the node match the entry. A file is replaced atomically; a symbolic link at its path is
 * replaced, not followed. If "content" is NULL, the content comes from the cache, or else directly
 * from the management node. */
int file_install_apply(const struct file_install *install, const struct install_ctx *installer,
                       const struct buffer *content, struct error *err);
void file_install_free(struct file_install *install);
