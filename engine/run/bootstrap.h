/* bootstrap.h - builds the shell command that starts the node program. The command runs the
 * node's cached copy, or first asks for the program if there is none. It contains no text from a
 * user.
 *
 * The command prints lines that start with WIRE_MARK: "need MACHINE" asks for the program on
 * standard input, and "stop REASON" reports a failure. Once started, the program prints "ready". */
#pragma once

#include <stdbool.h>

#include "common/failure.h"
#include "engine/agent_binaries.h"

/* Returns the command, which the caller frees. Without "use_cache", it always asks for the
 * program. */
char *bootstrap_command(const struct agent_binaries *binaries, bool use_cache,
                        bool use_sudo) NEVER_NULL;

/* Returns an error message for the REASON of a "stop" line. The caller frees it. */
char *bootstrap_explain(const struct agent_binaries *binaries, const char *reason) NEVER_NULL;

/* Returns the failure code for the REASON of a "stop" line. */
enum failure bootstrap_failure(const char *reason);
