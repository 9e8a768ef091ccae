/* base64.h - Base64 as in RFC 4648, with padding. It is implemented here because the node program
 * does not link libcrypto. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* Returns the encoded text, which the caller frees. */
char *base64_encode(const void *bytes, size_t length) NEVER_NULL;

/* Appends the decoded bytes to *bytes. Returns false if the text is not valid Base64. */
bool base64_decode(const char *text, struct buffer *bytes);
