/* completion.h - "railyard --complete LINE TAIL", the private interface of the bash completion. */
#pragma once

enum { COMPLETION_FILES = 2 }; /* an exit status: the shell is to offer file names */

/* "line" is the command up to the cursor, and "tail" the end of it that the shell will replace.
 * Prints each replacement on a line, and returns the exit status. Nothing in them needs quotes. */
int completion_print(const char *line, const char *tail);
