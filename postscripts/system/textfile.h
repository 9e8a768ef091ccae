/* textfile.h - reads and writes configuration files as strings. NULL stands for a missing file. */
#pragma once

#include <sys/types.h>

#include "common/strlist.h"

/* Sets *content to the file's text, or to NULL if the file is missing. The caller frees
 * *content. */
int textfile_read(const char *path, char **content, struct error *err);
/* Replaces the file, or removes it if "content" is NULL. A new file gets "mode", and a new
 * directory for it gets "dir_mode". */
int textfile_write(const char *path, const char *content, mode_t mode, mode_t dir_mode,
                   struct error *err);
/* Appends the paths that match a pattern, sorted. */
void textfile_match(const char *pattern, struct strlist *paths);
