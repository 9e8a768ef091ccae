/* fileset.h - a manifest together with the content that it lists.
 *
 * Nodes request content by digest, and a node is sent only what is in the file sets of its own job.
 * Many jobs share one file set, so it is reference counted. */
#pragma once

#include "engine/filesync/source_file.h"

struct fileset;

/* Takes ownership of the files and leaves *files empty. The result has one reference. Release each
 * reference with fileset_unref(), which accepts NULL. */
struct fileset *fileset_create(struct source_files *files) NEVER_NULL;
struct fileset *fileset_ref(struct fileset *fileset);
void fileset_unref(struct fileset *fileset);

/* Returns the digest of the manifest, which identifies the whole set. */
struct digest fileset_digest(const struct fileset *fileset);

/* Returns the file, or the manifest itself, that has this digest. Returns NULL if there is none or
 * "fileset" is NULL. */
const struct source_file *fileset_find(const struct fileset *fileset, const struct digest *digest);
const struct source_files *fileset_files(const struct fileset *fileset);
