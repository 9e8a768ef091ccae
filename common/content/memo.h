/* memo.h - the digests of files, remembered between runs so that an unchanged file is not read.
 * A file counts as unchanged while its inode, size, mtime and ctime are. */
#pragma once

#include <sys/stat.h>

#include "common/alloc.h"
#include "common/content/digest.h"

struct memo;

/* A missing or damaged memo is an empty one. Release the result with memo_close(). */
struct memo *memo_open(const char *path) NEVER_NULL;

/* Saves what was learnt, if it can. Accepts NULL. */
void memo_close(struct memo *memo);

/* The file is "name" in "folder", as for openat(), with that status. It is remembered as "path". */
int memo_digest(struct memo *memo, int folder, const char *name, const char *path,
                const struct stat *status, struct digest *digest, struct error *err);
