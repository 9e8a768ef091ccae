/* root_lock.h - takes the lock of an image for a command that needs its root as it is. */
#pragma once

#include "common/error.h"

/* Like image_lock(), but fails if the rootimgdir "dir" of the image "name" has no root. A root that
 * a killed command has set aside is put back first. */
int root_lock(const char *name, const char *dir, const char *command, struct error *err);
