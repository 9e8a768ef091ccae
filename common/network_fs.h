/* network_fs.h - tells whether other hosts may have the same file open. */
#pragma once

#include <stdbool.h>

/* Returns true if the file, or its directory if the file does not exist yet, is on a network or
 * cluster file system. */
bool network_fs_holds(const char *path);
