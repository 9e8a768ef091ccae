/* completion.h - implements "railyard --complete LINE TAIL", which only the bash completion script
 * calls. */
#pragma once

enum { COMPLETION_FILES = 2 }; /* an exit status that tells the shell to offer file names */

/* Prints the possible completions, one per line, and returns the exit status. "line" is the command
 * line up to the cursor, and "tail" is the part at its end that the shell will replace. No
 * completion contains characters that need quoting. */
int completion_print(const char *line, const char *tail);
