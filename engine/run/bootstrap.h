/* bootstrap.h - the one shell command of a run. It starts the cached node program, after asking
 * for it if need be. It holds nothing that a user wrote.
 *
 * It speaks in lines that start with WIRE_MARK: "need MACHINE" asks for a program on standard
 * input, and "stop REASON" gives up. The program then says "ready". */
#pragma once

#include <stdbool.h>

#include "common/failure.h"
#include "engine/agent_binaries.h"

/* Without "use_cache" the program is sent again. The caller frees the command. */
char *bootstrap_command(const struct agent_binaries *binaries, bool use_cache,
                        bool use_sudo) NEVER_NULL;

/* Puts a "stop" line's REASON in words. The caller frees the text. */
char *bootstrap_explain(const struct agent_binaries *binaries, const char *reason) NEVER_NULL;

/* Names the failure that such a reason stands for. */
enum failure bootstrap_failure(const char *reason);
