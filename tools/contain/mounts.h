/* mounts.h - mounts what a program needs in an image's root. Call these only in a private mount
 * namespace: nothing here is unmounted again, except by the end of that namespace. */
#pragma once

#include <stdbool.h>

#include "common/strlist.h"

struct root_mounts {
    const char *root;       /* a real path */
    struct strlist created; /* the mount points that had to be made, parents first */
};

/* Makes the root a mount of its own. With "discard_writes" it is an overlay in memory. */
int mounts_attach_root(const struct root_mounts *mounts, bool discard_writes, struct error *err);

/* Mounts /proc, /sys, /dev and /run, through which this host's settings and disks cannot change. */
int mounts_add_system(struct root_mounts *mounts, struct error *err);

/* Shows a file or directory of this host at a path in the root. */
int mounts_bind(struct root_mounts *mounts, const char *source, const char *target, bool writable,
                struct error *err);

/* Shows the root, with its mounts, at another path of this host. */
int mounts_show_root_at(struct root_mounts *mounts, const char *path, struct error *err);

/* Removes the mount points that the last two functions made, unless they have gained content. */
void mounts_remove_points(const struct root_mounts *mounts);
