/* input.h - reads a text file from any editor or spreadsheet. It accepts UTF-8, UTF-16 with a
 * byte-order mark, and any kind of line ending. */
#pragma once

#include "common/buffer.h"

struct input {
    char *name;

    /* The text, without byte-order marks or NULs; every line, including the last, ends in one
     * "\n". */
    struct buffer text;
    size_t next;
    unsigned line; /* the number of the line that input_line() last returned */
};

/* Reads a whole file, or standard input if "path" is NULL. Free *input even after a failure. */
int input_read(struct input *input, const char *path, struct error *err);
void input_free(struct input *input);

/* Returns the next line without its line ending, or NULL after the last. The text is modified in
 * place. */
char *input_line(struct input *input);
