/* bootstrap.h - builds the shell command that starts the node program. The command runs the
 * node's cached copy. If there is none, it takes the installed program if that has the right
 * digest, as in a fresh image, and otherwise asks for the program. If the cache is mounted noexec,
 * it runs a copy in the exec directory (common/exec_policy.h). It contains no text from a user.
 *
 * The command prints lines that start with WIRE_MARK: "need MACHINE" asks for the program on
 * standard input, "need-gzip MACHINE" asks for it as agent_binary_compress() makes it, and "stop
 * REASON" reports a failure. Once started, the program prints "ready". */
#pragma once

#include <stdbool.h>

#include "common/failure.h"
#include "engine/agent_binaries.h"

enum {
    BOOTSTRAP_SUDO = 1,
    BOOTSTRAP_ANEW = 2, /* The command always asks for the program. */
    BOOTSTRAP_GZIP = 4, /* It asks for a compressed program if the node has gzip. */
};

/* Returns the command, which the caller frees. */
char *bootstrap_command(const struct agent_binaries *binaries, unsigned flags) NEVER_NULL;

/* Returns an error message for the REASON of a "stop" line. The caller frees it. */
char *bootstrap_explain(const struct agent_binaries *binaries, const char *reason) NEVER_NULL;

/* Returns the failure code for the REASON of a "stop" line. */
enum failure bootstrap_failure(const char *reason);
