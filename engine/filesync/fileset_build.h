/* fileset_build.h - combines the files that synclists choose for one node into a file set, and
 * resolves conflicts between entries that have the same path. */
#pragma once

#include "engine/filesync/fileset.h"

struct chosen_files {
    const struct source_file **items;
    size_t count;
};

/* Returns the source that a node must get for this script of a synclist to run there. For
 * EXECUTEALWAYS that is the script itself. For EXECUTE it is the path up to the last ".post" in the
 * script's file name, or the script itself if the name has none. The caller frees the result. */
char *fileset_script_trigger(enum manifest_entry_kind kind, const char *script) NEVER_NULL;

/* Builds the file set, or returns NULL. If two files have the same path, the later one wins, and
 * any APPEND or MERGE content for that path is applied to it. A script is left out unless its
 * trigger is among the files, and an EXECUTE script is attached to the copies of its trigger. The
 * caller releases the result with fileset_unref(). */
struct fileset *fileset_build(const struct chosen_files *chosen, struct error *err);
