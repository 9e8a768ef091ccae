/* shell_text.h - divides a shell script into commands without running it, far enough to tell which
 * of them always run. */
#pragma once

#include <stddef.h>

/* Start with "next" at the script's text, "line" at 1, and the rest zeroed. */
struct shell_text {
    const char *next;
    unsigned line;
    unsigned depth;  /* how many conditions, loops and functions are open */
    char *delimiter; /* This ends the here-document that follows the current line. */
};

struct shell_text_command {
    char *text; /* without comment and blanks around it; a whole-line comment is a command too */
    unsigned line;
    unsigned depth; /* as it was before the command */
};

/* Fills *command and returns its text, which the caller frees. Returns NULL at the end of the
 * script, and has then released everything. */
char *shell_text_next(struct shell_text *script, struct shell_text_command *command);
