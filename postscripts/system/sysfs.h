/* sysfs.h - reading /sys and /proc, where a missing file is an answer and not a fault. */
#pragma once

#include <stdbool.h>

#include "common/strlist.h"

/* Each takes a path as for printf. The caller frees the text, which is NULL if there is none. */
char *sysfs_text(const char *format, ...) PRINTF_LIKE(1, 2);
char *sysfs_link_target(const char *format, ...) PRINTF_LIKE(1, 2);

/* What follows "start" on the first line that begins with it. */
char *sysfs_value(const char *start, const char *format, ...) PRINTF_LIKE(2, 3);
/* The number that the file starts with, decimal or 0x...; -1 if there is none. */
long sysfs_number(const char *format, ...) PRINTF_LIKE(1, 2);

bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends the names in a folder. */
void sysfs_list(struct strlist *names, const char *format, ...) PRINTF_LIKE(2, 3);

/* Calls "visit" for each other process, until it returns true. */
bool sysfs_any_process(bool (*visit)(const char *pid, void *context), void *context);

/* Waits until the condition holds, asking again whenever a file in the folder is replaced. Reaching
 * the deadline is no error. */
int sysfs_await(const char *dir, double deadline, bool (*holds)(const void *context),
                const void *context, struct error *err);
