/* lines.h - what a synclist's APPEND and MERGE make of a file. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* Adds whole lines, after ending the last one if need be. */
void lines_append(struct buffer *file, const struct buffer *block);

/* Where the block stands as whole lines, the last such place; NULL if nowhere or if it is empty. */
const char *lines_find(const struct buffer *file, const struct buffer *block);

/* Puts "new" in the place of the lines of "old", which others' lines may stand between. Returns
 * false, and changes nothing, unless they are all there in their order. */
bool lines_replace(struct buffer *file, const struct buffer *old, const struct buffer *new);

/* The fields of a line of that account file, such as /etc/passwd; 0 for any other file. */
unsigned lines_account_fields(const char *path);

/* Each entry takes the place of the first line with its name, or else goes to the end. */
void lines_merge(struct buffer *file, const struct buffer *entries);
