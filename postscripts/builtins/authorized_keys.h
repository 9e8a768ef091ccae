/* authorized_keys.h - adds the site's keys to an authorized_keys file.
 *
 * Keys are only ever added, never removed, so that nobody who could log in before is locked out. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Returns the text of "present" (which may be NULL), followed by the lines of "wanted" whose keys
 * it lacks. A key that is already present keeps its options. *count is set to the number of wanted
 * keys. The caller frees the result, which is NULL if a wanted line is not a public key. */
char *authorized_keys_merge(const char *present, const char *wanted, size_t *count,
                            struct error *err);
