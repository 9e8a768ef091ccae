/* spawn.h - runs a program on the management node, without a shell. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

struct spawned {
    pid_t pid;
    int output; /* a file in memory, so that a daemon which it leaves behind holds nobody up */
};

/* A name without a slash is looked for on PATH, then in the sbin folders; ERR_NOT_FOUND if there is
 * none. "variables" (NAME=VALUE; may be NULL) come on top of this process's environment. */
int spawn_start(struct spawned *child, const char *const *argv, const struct strlist *variables,
                struct error *err);

/* Appends both its streams. Returns its exit status, or 128 and the signal that ended it. */
int spawn_finish(struct spawned *child, struct buffer *output, struct error *err);

/* Both. Any status but 0 is an error that quotes the output. "output" may be NULL. */
int spawn_check(const char *const *argv, struct buffer *output, struct error *err);
