/* shell_line.h - writes a command line for a record, in a form that a shell would read back. */
#pragma once

#include "common/buffer.h"

/* Appends a space and the word, which is quoted only if it needs to be. */
void shell_line_add_word(struct buffer *line, const char *word);

/* Returns the whole command line, secrets included. Beyond 64 KiB it ends in a note that says so.
 * The caller frees it. */
char *shell_line_of(int argc, char *const *argv) NEVER_NULL;
