/* authorized_keys.h - adds keys to a file in sshd's format, and never takes one out. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Returns "present" (which may be NULL) and the lines of "wanted" whose keys it lacks. A key that
 * is there keeps its options. *count is the number of wanted keys. The caller frees the result. */
char *authorized_keys_merge(const char *present, const char *wanted, size_t *count,
                            struct error *err);
