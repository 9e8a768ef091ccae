/* words.h - the text of a list file's line, or of site.excludenodes, as separate noderanges. */
#pragma once

#include "common/strlist.h"

/* The first "mark" outside all kinds of brackets, else the end; NULL if they do not pair. */
const char *range_find_outside(const char *text, char mark);

/* Splits at the blanks outside brackets, except next to "@" and inside a condition, whose value
 * may hold blanks and runs to the next comma. */
void range_split_words(const char *text, struct strlist *words);

/* Cuts off a comment, and the text of a command's "node: text" output. Nothing that could spare a
 * node is cut off: where the line excludes, only a colon that ends a word starts such a text. */
void range_cut_line(char *line, bool is_excluded);
