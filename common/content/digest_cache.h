/* digest_cache.h - caches the digests of files between runs, so that an unchanged file is not read
 * again. A file counts as unchanged while its inode, size, mtime and ctime stay the same. */
#pragma once

#include <sys/stat.h>

#include "common/alloc.h"
#include "common/content/digest.h"

struct digest_cache;

/* Loads the cache from "path". A missing or damaged file gives an empty cache. Release the result
 * with digest_cache_close(). */
struct digest_cache *digest_cache_open(const char *path) NEVER_NULL;

/* Saves any new digests and frees the cache. A failure to save is ignored. Accepts NULL. */
void digest_cache_close(struct digest_cache *cache);

/* Sets *digest for the file "name" in "dir", as for openat(), and reads the file only if it is not
 * cached. "status" is the file's current status, and "path" is its key in the cache. */
int digest_cache_get(struct digest_cache *cache, int dir, const char *name, const char *path,
                     const struct stat *status, struct digest *digest, struct error *err);
