/* pace.h - --fanout, --canary, --batch and --max-failures, which --retry repeats. */
#pragma once

#include "engine/run/rollout.h"
#include "tools/frame/arguments.h"

/* Reads those that are given. */
int pace_read(const struct arguments *arguments, struct run_pace *given, struct error *err);

/* With the defaults for the others. */
struct pace pace_in_force(const struct run_pace *given, size_t usual_fanout);

/* As " --canary 1 --batch 25%", or "". The caller frees it. */
char *pace_describe(const struct run_pace *given) NEVER_NULL;
