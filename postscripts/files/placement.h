/* placement.h - one file or folder of a manifest, compared with the node and put in place. */
#pragma once

#include "common/content/memo.h"
#include "postscripts/cache/cache.h"
#include "postscripts/files/owners.h"

/* What all placements of a script share. */
struct placer {
    const struct script_ctx *ctx;
    struct memo *memo;
    struct owners owners;
    bool flushes; /* a file is on the disk before it takes the old one's place */
};

enum difference {
    DIFFERS_NOT,
    DIFFERS_MISSING,
    DIFFERS_CONTENT,
    DIFFERS_IDENTITY, /* only in owner or mode */
};

struct identity {
    uid_t owner;
    gid_t group;
    mode_t mode;
};

/* All zero is empty. */
struct placement {
    const struct item *item;
    char *path;
    enum difference difference;
    bool takes_over; /* there is a regular file, whose extended attributes stay */
    struct identity now, wanted;
};

void placer_init(struct placer *placer, const struct script_ctx *ctx, bool flushes);
void placer_free(struct placer *placer);

/* Changes nothing. The item must outlive the placement. */
int placement_observe(struct placement *placement, struct placer *placer, const struct item *item,
                      struct error *err);
bool placement_needs_content(const struct placement *placement);

/* A file is replaced atomically; a symbolic link in its place is replaced, not followed. Without
 * "content" it comes from the cache, or else straight from the management node. */
int placement_apply(const struct placement *placement, const struct placer *placer,
                    const struct buffer *content, struct error *err);
void placement_free(struct placement *placement);
