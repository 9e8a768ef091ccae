/* fileset.h - a manifest with the content that it names. A node gets only what its parcels hold. */
#pragma once

#include "engine/filesync/source_file.h"

struct fileset;

/* Takes over the cargoes. Many jobs share a parcel: each fileset_ref, like the creation, is
 * matched by a fileset_unref, which accepts NULL. */
struct fileset *fileset_create(struct source_files *files) NEVER_NULL;
struct fileset *fileset_ref(struct fileset *fileset);
void fileset_unref(struct fileset *fileset);

/* The manifest's. */
struct digest fileset_digest(const struct fileset *fileset);

/* The manifest or an item with that digest; or NULL, also for a NULL parcel. */
const struct source_file *fileset_find(const struct fileset *fileset, const struct digest *digest);
const struct source_files *fileset_files(const struct fileset *fileset);
