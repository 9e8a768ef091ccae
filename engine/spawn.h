/* spawn.h - runs a program on the management node, without a shell. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

/* A descriptor for each, or -1 for /dev/null. */
struct spawn_streams {
    int input, output, errors;
};

/* A name without a slash is looked for on PATH, then in the sbin folders; ERR_NOT_FOUND if there is
 * none. "variables" (NAME=VALUE; may be NULL) come on top of this process's environment. */
pid_t spawn_with(const char *const *argv, struct spawn_streams streams,
                 const struct strlist *variables, struct error *err);

/* Returns its exit status, or 128 and the signal that ended it. If it is still there at "deadline"
 * (on clock_now()), it is killed, with all that it has started. */
int spawn_wait(pid_t pid, double deadline, struct error *err);

struct spawned {
    pid_t pid;
    const char *name;
    unsigned seconds;
    double deadline;
    int output; /* a file in memory, so that a daemon which it leaves behind holds nobody up */
};

/* As spawn_with(), collecting both its streams. It has that many seconds. argv[0] must last until
 * spawn_finish(). */
int spawn_start(struct spawned *child, const char *const *argv, const struct strlist *variables,
                unsigned seconds, struct error *err);

/* As spawn_wait(), and appends what it has printed. Past its time it is ERR_TIMEOUT. */
int spawn_finish(struct spawned *child, struct buffer *output, struct error *err);

/* Both. Any status but 0 is an error that quotes the output. "output" may be NULL. */
int spawn_check(const char *const *argv, unsigned seconds, struct buffer *output,
                struct error *err);

/* The last line of a program's output, where its cause stands, made fit for a message. The caller
 * frees it. */
char *spawn_last_words(const struct buffer *output) NEVER_NULL;
