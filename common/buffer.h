/* buffer.h - a growable byte buffer, used to build strings and to queue stream data.
 *
 * A zeroed struct is an empty buffer. The content is always followed by a NUL, so it can be used as
 * a C string, but it may also contain NULs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/alloc.h"

struct buffer {
    char *data; /* NULL, or "length" bytes and a NUL */
    size_t length;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns the content as a string, "" if it is empty. The pointer is valid until the next
 * change. */
const char *buffer_text(const struct buffer *buffer) NEVER_NULL;

/* Returns the content, which the caller frees, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) NEVER_NULL;

bool buffer_equal(const struct buffer *a, const struct buffer *b);

void buffer_drop_front(struct buffer *buffer, size_t length);
void buffer_truncate(struct buffer *buffer, size_t length);
void buffer_free(struct buffer *buffer);
