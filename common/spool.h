/* spool.h - a stream of any length, of which the head and the tail are kept: in memory while it is
 * short, then in a file without a name. What finds no room there is left out too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

enum { SPOOL_HALF = 8 << 20 }; /* the size of the head, and of the tail */

/* All zero but "folder" is empty. */
struct spool {
    const char *dir; /* for the file; NULL for one in memory */
    struct buffer start;
    uint64_t length;
    int fd;
    bool has_file, broken;
    uint64_t whole; /* once broken, the length up to which the head is kept */
};

void spool_add(struct spool *spool, const char *bytes, size_t length);

/* Appends what is kept of that part of the stream. */
void spool_read(const struct spool *spool, uint64_t from, uint64_t to, struct buffer *bytes);

/* Leaves it empty. */
void spool_free(struct spool *spool);
