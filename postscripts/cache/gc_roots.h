/* gc_roots.h - decides what stays in the cache, and removes the rest.
 *
 * Each root, such as the node program or the synced files, keeps its current set of entries and the
 * previous set. Call these functions with the node's lock held. */
#pragma once

#include "common/content/manifest.h"

/* Makes "names", a list of entries separated by whitespace, the root's current set. If that changes
 * the set, entries that no root keeps are removed. */
int gc_roots_keep(const char *root, const char *names, struct error *err);

/* Calls gc_roots_keep() with a manifest and all the content that it lists. */
int gc_roots_keep_manifest(const char *root, const struct digest *digest,
                           const struct manifest *manifest, struct error *err);
/* Appends the names that gc_roots_keep_manifest() would keep. */
void gc_roots_add_manifest(struct buffer *names, const struct digest *digest,
                           const struct manifest *manifest);
