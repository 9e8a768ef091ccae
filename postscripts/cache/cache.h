/* cache.h - the node's cache of file contents, in which each file is named by its digest.
 *
 * The cache saves fetching the same content twice. Call these functions with the node's lock
 * held. */
#pragma once

#include "common/atomic_file.h"
#include "common/content/manifest.h"
#include "postscripts/cache/fetch.h"

#define CACHE_DIR WIRE_NODE_DIR "/cache"

struct cache_path {
    char text[sizeof(CACHE_DIR "/") + DIGEST_LENGTH];
};

/* Returns the path of an entry. Unless the struct is assigned, its text is valid only until the end
 * of the full expression. */
struct cache_path cache_path(const struct digest *digest);

/* Returns true if the entry exists and has the right digest. The content is read, because a crash
 * can leave an entry truncated. */
bool cache_has(const struct digest *digest);

/* Returns a path from which the entry can be executed, which the caller frees. If the cache is
 * mounted noexec, that is a copy in the exec directory. This one call needs no lock. */
char *cache_program_path(const struct digest *digest, struct error *err);

/* These add an entry, one at a time. Between the two calls, the caller writes the content to
 * entry->fd and verifies it. "result" is 0 if that succeeded; otherwise the entry is discarded. */
int cache_open_entry(struct atomic_file *entry, const struct digest *digest, struct error *err);
int cache_close_entry(struct atomic_file *entry, int result, struct error *err);

/* These fetch whatever the cache lacks from the management node. An entry gets its name only after
 * it has been verified. */
int cache_fill(const struct script_ctx *ctx, const struct digests *wanted, struct error *err);
int cache_fill_one(const struct script_ctx *ctx, const struct digest *digest, struct error *err);

/* These read an entry, fetching it first if necessary. The caller frees *content and *manifest,
 * after a failure too. */
int cache_read(const struct script_ctx *ctx, const struct digest *digest, struct buffer *content,
               struct error *err);
int cache_read_manifest(const struct script_ctx *ctx, const struct digest *digest,
                        struct manifest *manifest, struct error *err);
