/* dsh.h - the options and environment variables that xdsh and xdcp share, in addition to those
 * in remote_cmd.h. */
#pragma once

#include "tools/remote/remote_cmd.h"

/* These rows appear in both commands' flag tables. */
/* clang-format off */
#define DSH_FLAGS                                                                                  \
    { 'f', NULL, "N", "the same as --fanout" },                                                    \
    { 'Q', "silent", NULL, "print none of the nodes' output" },                                    \
    { 'X', "ignoreEnv", "KEPT", "ignore the DSH_ variables, except those in KEPT",                 \
      .value_is_optional = true },                                                                 \
    { 'V', NULL, NULL, "print the version, and a debug log on standard error" }, \
    { 'v', "verify", NULL, NO_EFFECT },                                                            \
    { 'B', "bypass", NULL, NO_EFFECT },                                                            \
    { 'T', "trace", NULL, "print a debug log on standard error" },                                 \
    { 'q', "show-config", NULL, "print the values of the DSH_ variables, and exit" }
/* clang-format on */

/* Returns the value of an environment variable, or NULL if it is unset or empty, or if -X is given
 * and does not list it. */
const char *dsh_variable(const struct arguments *arguments, const char *name);

/* Answers -q, and returns the exit status. */
int dsh_show_config(const struct command *command, struct error *err);

/* Applies -T and the default for the fan-out, and reads -t or its default into *seconds. Returns 0,
 * or -1 with *err set. */
int dsh_read_policy(struct remote_cmd *remote, unsigned long *seconds, struct error *err);

/* Returns a digest by which --retry recognises the same xdsh or xdcp work. It covers the
 * operands, the flags in "keys" (which ends with 0), and the working directory if a local path
 * is relative. Returns NULL if there is neither an operand after the noderange nor -F. The
 * caller frees it. */
char *dsh_work_digest(const struct arguments *arguments, const int *keys, bool words_are_paths);
