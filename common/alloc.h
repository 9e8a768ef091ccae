/* alloc.h - allocators that end the program when memory runs out, and growing arrays. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "common/error.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void out_of_memory(void);

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;

/* For APPEND. The capacity is implied by the count, so the array must grow only this way. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* A list is any struct with the members "items" and "count"; all zero is the empty list.
 * APPEND adds a zeroed item and yields its address. Earlier addresses become invalid. */
#define APPEND(list)                                                                               \
    ((list)->items = array_grow((list)->items, (list)->count, sizeof(*(list)->items)),             \
     &(list)->items[(list)->count++])

/* Declares "item", a pointer to each item of a list in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (list)->count && (item) < (list)->items + (list)->count; (item)++)
