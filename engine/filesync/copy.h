/* copy.h - decides where copied files go on the node, following the rules of rsync. Both xdcp and
 * synclists use it. */
#pragma once

#include "engine/filesync/source_file.h"

/* Scans the sources and appends them to *files with their paths on the node:
 *  - A single file takes the target's name, unless the target ends in "/", is a directory on the
 *    node, or "into_dir" is set. It then goes inside the target.
 *  - Several sources always go inside the target.
 *  - A directory goes inside the target. If it is written with a trailing "/", only its contents
 *    do. */
int copy_load(struct file_scanner *scanner, const struct strlist *sources, const char *target,
              bool into_dir, struct source_files *files, struct error *err);

/* Fails if two sources have the same base name, since one would overwrite the other. */
int copy_check_names(const struct strlist *sources, struct error *err);

/* Returns the path without repeated or trailing slashes and "." components. The caller frees it. */
char *copy_tidy_path(const char *path) NEVER_NULL;
