/* gc_roots.h - what stays in the cache. Each use, such as the node program or the synced files,
 * keeps its current set and the one before. Call these with the node's lock held. */
#pragma once

#include "common/content/manifest.h"

/* "names" are entries, parted by blanks. If they are news, what no use keeps is removed. */
int gc_roots_keep(const char *root, const char *names, struct error *err);

/* The same for a manifest and all that it names. */
int gc_roots_keep_manifest(const char *root, const struct digest *digest,
                           const struct manifest *manifest, struct error *err);
/* Appends those names. */
void gc_roots_add_manifest(struct buffer *names, const struct digest *digest,
                           const struct manifest *manifest);
