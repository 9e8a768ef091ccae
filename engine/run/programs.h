/* programs.h - the installed builds of railyard-node, one for each kind of machine. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct program {
    char *machine; /* as uname -m prints it */
    struct buffer bytes;
    char hash[65]; /* SHA-256, in hexadecimal */
};

struct programs {
    char *folder;
    struct program *items;
    size_t count;
};

/* Fails if there is none. Free *programs after a failure too. */
int programs_load(struct programs *programs, struct error *err);
void programs_free(struct programs *programs);
