/* usage.h - finds the nodes that use an image's versions, and removes the versions that none needs.
 *
 * Versions belong to a rootimgdir, so these functions cover every osimage that has it. */
#pragma once

#include "db/store/db.h"
#include "engine/image/versions.h"
#include "engine/node_buckets.h"

/* Each set groups nodes by the ID of a version. A zeroed struct is empty. */
struct version_usage {
    struct node_bucket *running; /* The node reported it at its last boot. */
    /* The node boots it next. The key is "" for a node that boots what xCAT's packimage made. */
    struct node_bucket *following;
    struct node_bucket *pinned; /* The node stays on it, whenever it boots this image. */
};

void version_usage_read(struct db *db, const char *dir, struct version_usage *usage);
void version_usage_free(struct version_usage *usage);

/* Returns the nodes of one of the sets that use this version, or an empty list. */
const struct strlist *version_users(const struct node_bucket *set, const char *id);

/* Appends, sorted, the nodes that follow the image but do not yet boot this version. */
void version_usage_find_behind(const struct version_usage *usage, const char *id,
                               struct strlist *nodes);

/* Takes out of the index all but the two latest versions, those that nodes are set to and those
 * that a boot file names, and appends their IDs to *dropped. The caller holds the image's lock. The
 * database must be open for writing, which keeps nodeset from choosing a version meanwhile. */
int versions_retire(struct db *db, const char *dir, struct strlist *dropped, struct error *err);

/* Removes the files of every version that the index does not list, with their copies in the TFTP
 * directories. The caller holds the image's lock. */
int versions_sweep(struct db *db, const char *dir, struct error *err);
