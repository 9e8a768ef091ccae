/* agent_binaries.h - finds the installed builds of the node program, railyard-node. There is one
 * build for each architecture, in LIBEXECDIR/railyard/MACHINE/.
 *
 * A node caches the program under its SHA-256, so most runs need only the hash. The contents are
 * read when a node asks for them. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct agent_binary {
    char *machine; /* the architecture, as uname -m prints it */
    char hash[65]; /* SHA-256, in hexadecimal */
    size_t size;
    struct buffer bytes;      /* empty until agent_binary_read() */
    struct buffer compressed; /* empty until agent_binary_compress() */
    char *path;
    int fd; /* kept open, so that an upgrade during a run does not change what is sent */
};

struct agent_binaries {
    char *dir;
    struct agent_binary *items;
    size_t count;
};

/* Opens every installed build and finds its hash. A build is read only if its hash is not cached in
 * the state directory. Fails if no build is installed. Call agent_binaries_free() afterwards, even
 * after a failure. */
int agent_binaries_open(struct agent_binaries *binaries, const char *state_dir, struct error *err);

/* Like agent_binaries_open(), but reads every build into memory and does not use the cache. */
int agent_binaries_load(struct agent_binaries *binaries, struct error *err);

void agent_binaries_free(struct agent_binaries *binaries);

/* Reads the program into binary->bytes, unless that was done before. Fails if the contents no
 * longer match binary->hash. */
int agent_binary_read(struct agent_binary *binary, struct error *err);

/* Fills binary->compressed, unless that was done before, with a line that gives a size and with
 * that many bytes in gzip's format. */
int agent_binary_compress(struct agent_binary *binary, struct error *err);
