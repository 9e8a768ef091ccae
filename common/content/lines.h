/* lines.h - the line edits behind a synclist's APPEND and MERGE sections. They work on buffers, and
 * are used both on the management node and on the node. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* Appends the block, adding a newline before and after it where one is missing. */
void lines_append(struct buffer *file, const struct buffer *block);

/* Returns the last place where the block occurs at the start of a line. Returns NULL if there is
 * none, or if the block is empty. */
const char *lines_find(const struct buffer *file, const struct buffer *block);

/* Replaces the lines of "old" with "new". Other lines may lie between those of "old", and are kept.
 * Returns false and changes nothing unless all lines of "old" are present, in order. */
bool lines_replace(struct buffer *file, const struct buffer *old, const struct buffer *new);

/* Returns the number of fields per line in an account file such as /etc/passwd, or 0 if the path is
 * not an account file. */
unsigned lines_account_fields(const char *path);

/* Returns true for a line of an account file that starts with "+" or "-". Such a line admits or
 * bans users of NIS, and the first that matches a user decides. */
bool lines_is_compat_entry(const char *line);

/* Merges account entries into a file. Each entry replaces the first line with the same name, or is
 * added. Comments among the entries are left out.
 *
 * Lines before the file's first compat entry keep their places. All other entries end up in the
 * order given, and move only upwards. None is added after a "+" that only the file has, and a ban
 * comes before every "+" line that only the file has. */
void lines_merge(struct buffer *file, const struct buffer *entries);
