/* programs.h - the installed builds of railyard-node, one for each kind of machine. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct program {
    char *machine; /* as uname -m prints it */
    char hash[65]; /* SHA-256, in hexadecimal */
    size_t size;
    struct buffer bytes; /* empty until program_read() */
    char *path;
    int fd; /* kept open, so that an upgrade during a run does not change what is sent */
};

struct programs {
    char *folder;
    struct program *items;
    size_t count;
};

/* Reads only a program whose hash is not remembered in the state folder. Fails if there is no
 * program. Free *programs after a failure too. */
int programs_open(struct programs *programs, const char *state_folder, struct error *err);

/* The same, but reads them all and remembers nothing. */
int programs_load(struct programs *programs, struct error *err);

void programs_free(struct programs *programs);

/* Fills program->bytes, unless it is filled. */
int program_read(struct program *program, struct error *err);
