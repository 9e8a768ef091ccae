/* rollout_flags.h - reads the flags that control a rollout, and sets the rollout up by them. It
 * keeps track of which were given, so that --retry can repeat them. */
#pragma once

#include "engine/run/rollout.h"
#include "tools/cli/arguments.h"

struct remote_cmd;

/* Reads the flags that were given into *given. Returns 0, or -1 with *err set. */
int rollout_policy_read(const struct arguments *arguments, struct run_policy *given,
                        struct error *err);

/* Sets up remote->rollout for these nodes, unless that has been done. It checks that each has the
 * attribute of --batch-by and can be drained, and changes nothing. The list must last until
 * rollout_policy_release(). */
int rollout_policy_apply(struct remote_cmd *remote, const struct strlist *nodes, struct error *err);
void rollout_policy_release(struct remote_cmd *remote);

/* Returns the given flags as text, such as " --canary 1 --batch 25%", or "". The gate's command is
 * left out, since it may hold a secret. The caller frees the text. */
char *rollout_policy_describe(const struct run_policy *given) NEVER_NULL;
