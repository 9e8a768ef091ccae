/* installed.h - finds the files that are installed with Railyard, in LIBEXECDIR/railyard. */
#pragma once

#include "common/alloc.h"

/* Returns the path of the named file, or of the directory itself if "name" is NULL. The caller
 * frees the path. */
char *installed_path(const char *name) NEVER_NULL;

/* Returns the path of a file in DATADIR/railyard, which the caller frees. */
char *installed_data_path(const char *name) NEVER_NULL;
