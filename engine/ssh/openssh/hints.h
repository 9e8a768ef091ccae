/* hints.h - remembers between runs which nodes libssh2 cannot reach.
 *
 * Finding that out costs a connection without a login, for which sshd gives a penalty. A hint only
 * chooses the way: a wrong one costs time, and is corrected by the session that has used it. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

struct openssh_hints;

enum openssh_hint {
    HINT_NONE,
    HINT_OPENSSH,
    HINT_OPENSSH_P256, /* Its sshd offers the cheap key exchange on the curve P-256. */
};

/* A missing or damaged file gives fewer hints. Free the result with openssh_hints_free(), which
 * saves it, and accepts NULL. */
struct openssh_hints *openssh_hints_load(const char *state_dir) NEVER_NULL;
void openssh_hints_free(struct openssh_hints *hints);

enum openssh_hint openssh_hints_get(const struct openssh_hints *hints, const char *node);
void openssh_hints_set(struct openssh_hints *hints, const char *node, enum openssh_hint hint);

/* Merges the changes, if there are any, into the file. A failure is only logged. */
void openssh_hints_save(struct openssh_hints *hints);
