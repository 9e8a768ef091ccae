/* installed.h - Railyard's own files in LIBEXECDIR/railyard. */
#pragma once

#include "common/alloc.h"

/* "name" may be NULL, for the folder. The caller frees the path. */
char *installed_path(const char *name) NEVER_NULL;
