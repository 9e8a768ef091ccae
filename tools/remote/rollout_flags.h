/* rollout_flags.h - --fanout, --canary, --batch and --max-failures, which --retry repeats. */
#pragma once

#include "engine/run/rollout.h"
#include "tools/cli/arguments.h"

/* Reads those that are given. */
int rollout_policy_read(const struct arguments *arguments, struct run_policy *given,
                        struct error *err);

/* With the defaults for the others. */
struct rollout_policy rollout_policy_in_force(const struct run_policy *given, size_t usual_fanout);

/* As " --canary 1 --batch 25%", or "". The caller frees it. */
char *rollout_policy_describe(const struct run_policy *given) NEVER_NULL;
