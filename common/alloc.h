/* alloc.h - memory allocation that never fails, and growable arrays.
 *
 * The x* functions work like their libc namesakes, but print a message and exit when memory runs
 * out. Callers therefore do not check their results. */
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

/* The helper behind APPEND. The capacity is not stored but derived from the count, so an array that
 * is used with APPEND must never be allocated or grown in another way. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* A list is any struct with the members "items" and "count", and is empty when zeroed. APPEND adds
 * a zeroed item and evaluates to its address. Pointers to earlier items become invalid. */
#define APPEND(list)                                                                               \
    ((list)->items = array_grow((list)->items, (list)->count, sizeof(*(list)->items)),             \
     &(list)->items[(list)->count++])

/* Loops over a list, declaring "item" as a pointer to each item. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (list)->count && (item) < (list)->items + (list)->count; (item)++)
