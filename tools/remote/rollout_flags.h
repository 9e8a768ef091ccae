/* rollout_flags.h - parses --fanout, --canary, --batch and --max-failures. It keeps track of
 * which were given, so that --retry can repeat them. */
#pragma once

#include "engine/run/rollout.h"
#include "tools/cli/arguments.h"

/* Reads the flags that were given into *given. Returns 0, or -1 with *err set. */
int rollout_policy_read(const struct arguments *arguments, struct run_policy *given,
                        struct error *err);

/* Returns the policy to run with: the given flags, and defaults for the others. */
struct rollout_policy rollout_policy_in_force(const struct run_policy *given, size_t usual_fanout);

/* Returns the given flags as text, such as " --canary 1 --batch 25%", or "". The caller frees
 * it. */
char *rollout_policy_describe(const struct run_policy *given) NEVER_NULL;
