/* pool.h - an arena allocator, for many small allocations that pool_free() releases all at once. A
 * zeroed struct is an empty pool. */
#pragma once

#include "common/alloc.h"

struct pool {
    struct pool_block *blocks;
    size_t used, size; /* of the newest block */
};

/* Returns zeroed memory, aligned for pointers and 64-bit integers. */
void *pool_alloc(struct pool *pool, size_t size) NEVER_NULL;

char *pool_text(struct pool *pool, const char *text) NEVER_NULL;
char *pool_bytes(struct pool *pool, const char *bytes, size_t length) NEVER_NULL; /* adds a NUL */
char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;

/* Copies a malloc'ed string into the pool, frees the original and returns the copy. */
char *pool_take(struct pool *pool, char *text) NEVER_NULL;

void pool_free(struct pool *pool);
