/* safe_path.h - opens paths as root when a user may own a directory along the way.
 *
 * A symbolic link is followed only if root owns it, because a user's link could lead anywhere. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/error.h"

/* Opens the parent directory of an absolute path for the *at() calls, creating missing directories
 * if "makes_dirs" is set. Returns a descriptor that the caller closes, or -1. */
int safe_path_open_parent(const char *path, bool makes_dirs, struct error *err);

/* Appends the content of a regular file to *content. Fails if the path is a symbolic link. */
int safe_path_read(const char *path, struct buffer *content, struct error *err);
