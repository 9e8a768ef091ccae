/* environment.h - whether Linux would start a site's script with a job's variables. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

enum {
    ENVIRONMENT_LONGEST_WORD = (128 << 10) - 1, /* NAME=VALUE, or an argument */
    /* Linux takes 2 MiB; the rest is for the package lists and the arguments. */
    ENVIRONMENT_MOST_BYTES = 1536 << 10,
};

/* All zero is empty. */
struct environment_size {
    size_t bytes;
    const char *too_long; /* the name of the first variable that is, or NULL */
};

/* The variables must outlive *size. */
void environment_add(struct environment_size *size, const struct pairs *variables);
int environment_check(const struct environment_size *size, struct error *err);
