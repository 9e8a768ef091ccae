/* cache.h - content on the node, named by its digest. Call these with the node's lock held. */
#pragma once

#include "common/atomic_file.h"
#include "common/content/manifest.h"
#include "postscripts/cache/fetch.h"

#define CACHE_DIR WIRE_NODE_DIR "/cache"

struct cache_path {
    char text[sizeof(CACHE_DIR "/") + DIGEST_LENGTH];
};

/* The result lives until the end of the full expression. */
struct cache_path cache_path(const struct digest *digest);

/* Reads the entry, since a crash can leave one cut short. */
bool cache_has(const struct digest *digest);

/* These add one entry at a time; the caller writes it to entry->fd. "result" says whether writing
 * and verifying it succeeded, and the entry is discarded if not. */
int cache_open_entry(struct atomic_file *entry, const struct digest *digest, struct error *err);
int cache_close_entry(struct atomic_file *entry, int result, struct error *err);

/* Fetches those that are missing. An entry gets its name only once it is verified. */
int cache_fill(const struct script_ctx *ctx, const struct digests *wanted, struct error *err);
int cache_fill_one(const struct script_ctx *ctx, const struct digest *digest, struct error *err);

/* These two fetch it if need be. Free *manifest after a failure too. */
int cache_read(const struct script_ctx *ctx, const struct digest *digest, struct buffer *content,
               struct error *err);
int cache_read_manifest(const struct script_ctx *ctx, const struct digest *digest,
                        struct manifest *manifest, struct error *err);
