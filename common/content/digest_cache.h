/* digest_cache.h - the digests of files, remembered between runs so that an unchanged file is not
 * read. A file counts as unchanged while its inode, size, mtime and ctime are. */
#pragma once

#include <sys/stat.h>

#include "common/alloc.h"
#include "common/content/digest.h"

struct digest_cache;

/* A missing or damaged memo is an empty one. Release the result with digest_cache_close(). */
struct digest_cache *digest_cache_open(const char *path) NEVER_NULL;

/* Saves what was learnt, if it can. Accepts NULL. */
void digest_cache_close(struct digest_cache *cache);

/* The file is "name" in "folder", as for openat(), with that status. It is remembered as "path". */
int digest_cache_get(struct digest_cache *cache, int dir, const char *name, const char *path,
                     const struct stat *status, struct digest *digest, struct error *err);
