/* safe_path.h - reaching a file as root, where a user may own a folder on the way. A symbolic link
 * is followed only if it is root's: a user's could lead anywhere. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/error.h"

/* Returns the folder that holds an absolute path, opened for the *at calls. */
int safe_path_open_parent(const char *path, bool makes_dirs, struct error *err);

/* Appends the content of a regular file that is no link. */
int safe_path_read(const char *path, struct buffer *content, struct error *err);
