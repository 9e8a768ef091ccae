/* fileset_build.h - combines the files that synclists choose for one node into a file set, and
 * resolves conflicts between entries that have the same path. */
#pragma once

#include "engine/filesync/fileset.h"

#define SYNC_POST_SUFFIX ".post"

struct chosen_files {
    const struct source_file **items;
    size_t count;
};

/* Builds the file set, or returns NULL. If two files have the same path, the later one wins, and
 * any APPEND or MERGE content for that path is applied to it. An EXECUTE script X.post is attached
 * to the copies of X, and is left out if there are none. The caller releases the result with
 * fileset_unref(). */
struct fileset *fileset_build(const struct chosen_files *chosen, struct error *err);
