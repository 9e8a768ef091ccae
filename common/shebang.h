/* shebang.h - reads the "#!" line of a script as the kernel does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/strlist.h"

enum { SHEBANG_LIMIT = 256 }; /* The kernel reads no more than this. */

/* Appends the interpreter and its one optional argument to *words, or nothing if the text has no
 * "#!" line. Returns false if the bytes are a compiled program. */
bool shebang_parse(const char *bytes, size_t length, struct strlist *words);

/* Does the same for a file, and also returns false if that cannot be read. */
bool shebang_read(const char *path, struct strlist *words);
