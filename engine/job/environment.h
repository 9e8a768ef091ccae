/* environment.h - checks that a job's variables fit within Linux's limits on the environment, so
 * that an oversized value gets a clear error instead of E2BIG on the node. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

enum {
    ENVIRONMENT_LONGEST_WORD = (128 << 10) - 1, /* for one NAME=VALUE or one argument */
    /* Linux allows 2 MiB; the rest is left for the package lists and the arguments. */
    ENVIRONMENT_MOST_BYTES = 1536 << 10,
};

/* A running total. Start with a zeroed struct. */
struct environment_size {
    size_t bytes;
    const char *too_long; /* the name of the first oversized variable, or NULL */
};

/* Adds the variables to the total. They must outlive *size. */
void environment_add(struct environment_size *size, const struct pairs *variables);
/* Fails with ERR_LIMIT if one variable, or the total, is too large. */
int environment_check(const struct environment_size *size, struct error *err);
