/* copy.h - where sources land under a target, by rsync's rules. */
#pragma once

#include "engine/filesync/source_file.h"

/* One file takes the target's name, unless that ends in "/" or is a folder on the node. Several
 * sources, or with "into_dir" any, go inside the target. So does a folder; written with a "/" at
 * its end, only what is in it. */
int copy_load(struct file_scanner *scanner, const struct strlist *sources, const char *target,
              bool into_dir, struct source_files *files, struct error *err);

/* Fails if two have the same last name. */
int copy_check_names(const struct strlist *sources, struct error *err);

/* Without doubled or closing slashes, and without "." parts. The caller frees it. */
char *copy_tidy_path(const char *path) NEVER_NULL;
