/* buffer.h - bytes that grow at the end and are consumed from the front. All zero is empty. */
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

/* The content as a string, valid until the next change. */
const char *buffer_text(const struct buffer *buffer) NEVER_NULL;

/* Hands the content to the caller, who frees it, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) NEVER_NULL;

bool buffer_equal(const struct buffer *a, const struct buffer *b);

void buffer_drop_front(struct buffer *buffer, size_t length);
void buffer_truncate(struct buffer *buffer, size_t length);
void buffer_free(struct buffer *buffer);
