/* words.h - splits a line of a ^file, or the value of site.excludenodes, into separate
 * noderanges. */
#pragma once

#include "common/strlist.h"

/* Returns the first "mark" that is outside all brackets, or the end of the text if there is none.
 * Returns NULL if the brackets are not balanced. */
const char *range_find_outside(const char *text, char mark);

/* Splits the text at whitespace outside brackets. It does not split next to "@", or inside a
 * condition, whose value may contain spaces and ends at the next comma. */
void range_split_words(const char *text, struct strlist *words);

/* Removes a comment from a line, and the text after the name in command output of the form "node:
 * text". It never removes anything that could exclude a node, so on a line that excludes, only a
 * colon at the end of a word starts such text. */
void range_cut_line(char *line, bool is_excluded);
