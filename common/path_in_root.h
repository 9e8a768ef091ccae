/* path_in_root.h - resolves a path inside another root directory, such as an image's, as a process
 * that was confined to it would. Neither ".." nor a symbolic link can lead out of the root. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Opens a path inside the directory "root". Returns an O_PATH descriptor, or -1 with errno set.
 * Use this where others can write to the tree: it is safe even if they add a link meanwhile. */
int open_in_root(int root, const char *path);

/* Returns the name that "path" has outside the root, with symbolic links resolved. The caller frees
 * it. A link in the last component is resolved only with "follow". No component has to exist, so
 * the result can name a file that is yet to be created. "root" is "" for this system. */
char *path_in_root(const char *root, const char *path, bool follow, struct error *err);

bool exists_in_root(const char *root, const char *path);

/* Returns true if the path is "dir" or lies under it. */
bool path_is_within(const char *path, const char *dir);

/* Returns true if this process has another root than process 1, as it has under an installer. */
bool runs_in_chroot(void);
