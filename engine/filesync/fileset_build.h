/* fileset_build.h - one node's files as a parcel in which no two items fight over a path. */
#pragma once

#include "engine/filesync/fileset.h"

#define SYNC_POST_SUFFIX ".post"

struct chosen_files {
    const struct source_file **items;
    size_t count;
};

/* Of two files for one path the later wins, and what is appended or merged there joins it. A script
 * X.post is tied to the copies of X, and left out if there are none. The caller releases the
 * parcel.
 */
struct fileset *fileset_build(const struct chosen_files *chosen, struct error *err);
