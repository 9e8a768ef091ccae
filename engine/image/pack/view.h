/* view.h - shows an image's root under an overlay in memory, so that packimage can add and remove
 * files without changing the root. The mounts are in a namespace of this process, so nothing is
 * left of them however it ends. */
#pragma once

#include "engine/image/pack/scan.h"

/* Gives this process, which must have one thread, its own mounts. It then sees the root without
 * anything that is mounted inside it, as a view does. */
int view_isolate(const char *root, struct error *err);

struct root_view {
    const char *source;
    char *memory; /* This is the mount point of the tmpfs, or NULL. */
    char *path;   /* The view is here. */
};

/* Mounts a view of "root" under the directory "place". Call view_close() afterwards, even after a
 * failure. */
int view_open(struct root_view *view, const char *root, const char *place, struct error *err);
void view_close(struct root_view *view);

/* Removes the files that the scan marks as left out. */
int view_prune(const struct root_view *view, const struct root_scan *scan, struct error *err);

/* Gives each file that was changed in the view the mtime that it has in the root, and each new one
 * a fixed time, so that the same root always gives the same squashfs. */
int view_restore_times(const struct root_view *view, struct error *err);
