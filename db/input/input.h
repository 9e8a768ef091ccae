/* input.h - a text file as people save it: UTF-8, or UTF-16 with a byte-order mark, and any kind
 * of line end. */
#pragma once

#include "common/buffer.h"

struct input {
    char *name;
    struct buffer text; /* no mark and no NUL; each line, the last too, ends in one "\n" */
    size_t next;
    unsigned line; /* the number of the last one that was taken */
};

/* A NULL path is standard input. Free *input after a failure too. */
int input_read(struct input *input, const char *path, struct error *err);
void input_free(struct input *input);

/* Cuts the next line out of the text, without its end; NULL after the last. */
char *input_line(struct input *input);
