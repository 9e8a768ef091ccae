/* path_in_root.h - paths inside another system's root folder, such as an image's. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Where "path" is from here, with symbolic links followed as that system would, so that none leads
 * out of it. The last part is followed only with "follow"; no part need exist. "root" is "" for
 * this system. The caller frees the result. */
char *path_in_root(const char *root, const char *path, bool follow, struct error *err);

bool exists_in_root(const char *root, const char *path);
