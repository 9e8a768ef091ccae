/* jail.h - paths in another root, as a process inside it would see them. */
#pragma once

/* Returns an O_PATH descriptor, or -1 with errno set. Neither ".." nor a symbolic link leads out of
 * "root". */
int jail_open(int root, const char *path);
