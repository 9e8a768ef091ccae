/* sysfs.h - reads files in /sys and /proc, where a missing file is an answer and not an error.
 *
 * Paths are given as printf formats. */
#pragma once

#include <stdbool.h>

#include "common/strlist.h"

/* These return a file's text without surrounding whitespace, and a symbolic link's target. The
 * result is NULL if it cannot be read; the caller frees it. */
char *sysfs_text(const char *format, ...) PRINTF_LIKE(1, 2);
char *sysfs_link_target(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns the rest of the first line that begins with "start", or NULL. The caller frees it. */
char *sysfs_value(const char *start, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns the decimal or 0x number at the start of the file, or -1 if there is none. */
long sysfs_number(const char *format, ...) PRINTF_LIKE(1, 2);

bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends the names in a directory, except those that start with a dot. */
void sysfs_list(struct strlist *names, const char *format, ...) PRINTF_LIKE(2, 3);

/* Calls "visit" for every process but this one until it returns true, and returns whether it
 * did. */
bool sysfs_any_process(bool (*visit)(const char *pid, void *context), void *context);

/* Waits until "holds" returns true, calling it again whenever a file is renamed into "dir".
 * Reaching the deadline is not an error. */
int sysfs_await(const char *dir, double deadline, bool (*holds)(const void *context),
                const void *context, struct error *err);
