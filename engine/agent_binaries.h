/* agent_binaries.h - the installed builds of railyard-node, one for each kind of machine. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct agent_binary {
    char *machine; /* as uname -m prints it */
    char hash[65]; /* SHA-256, in hexadecimal */
    size_t size;
    struct buffer bytes; /* empty until agent_binary_read() */
    char *path;
    int fd; /* kept open, so that an upgrade during a run does not change what is sent */
};

struct agent_binaries {
    char *dir;
    struct agent_binary *items;
    size_t count;
};

/* Reads only a program whose hash is not remembered in the state folder. Fails if there is no
 * program. Free *programs after a failure too. */
int agent_binaries_open(struct agent_binaries *binaries, const char *state_dir, struct error *err);

/* The same, but reads them all and remembers nothing. */
int agent_binaries_load(struct agent_binaries *binaries, struct error *err);

void agent_binaries_free(struct agent_binaries *binaries);

/* Fills program->bytes, unless it is filled. */
int agent_binary_read(struct agent_binary *binary, struct error *err);
