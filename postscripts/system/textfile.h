/* textfile.h - files of configuration as strings, where NULL stands for a file that is absent. */
#pragma once

#include <sys/types.h>

#include "common/strlist.h"

/* The caller frees *content. */
int textfile_read(const char *path, char **content, struct error *err);
/* Replaces or removes it. A new file gets "mode", and its new folder "dir_mode". */
int textfile_write(const char *path, const char *content, mode_t mode, mode_t dir_mode,
                   struct error *err);
/* Appends the paths that match a pattern, sorted. */
void textfile_match(const char *pattern, struct strlist *paths);
