/* base64.h - RFC 4648 with padding. The node program has no libcrypto to do it. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* The caller frees the result. */
char *base64_encode(const void *bytes, size_t length) NEVER_NULL;

/* Appends to *bytes. Returns false if the text is not base64. */
bool base64_decode(const char *text, struct buffer *bytes);
