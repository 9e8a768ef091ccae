/* spool.h - stores a node's output, which can be of any length, in bounded space.
 *
 * The first and the last SPOOL_HALF bytes are kept and the middle is dropped. Short output stays in
 * memory, and longer output goes to an unlinked temporary file. If the disk is full, the rest is
 * dropped too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

enum { SPOOL_HALF = 8 << 20 }; /* bytes kept at the start, and again at the end */

/* To create an empty spool, zero the struct and set "dir". */
struct spool {
    const char *dir; /* the directory for the file; NULL to use a memfd */
    struct buffer start;
    uint64_t length;
    int fd;
    bool has_file, broken;
    uint64_t whole; /* once "broken", how many bytes from the start are kept */
};

void spool_add(struct spool *spool, const char *bytes, size_t length);

/* Appends to *bytes whatever is kept of the stream between the offsets "from" and "to". */
void spool_read(const struct spool *spool, uint64_t from, uint64_t to, struct buffer *bytes);

/* Frees the content. The spool is then empty and can be used again. */
void spool_free(struct spool *spool);
