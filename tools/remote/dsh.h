/* dsh.h - the options and environment variables that xdsh and xdcp share, in addition to those
 * in remote_cmd.h. */
#pragma once

#include "tools/remote/remote_cmd.h"

#define DSH_NO_SSH "no ssh program is run; see the ssh settings in railyard.conf(5)"

/* These rows appear in both commands' flag tables. */
/* clang-format off */
#define DSH_FLAGS                                                                                  \
    { 'f', NULL, "N", "the same as --fanout" },                                                    \
    { 'Q', "silent", NULL, "print none of the nodes' output" },                                    \
    { 'X', "ignoreEnv", "KEPT", "ignore DSH_FANOUT and DSH_TIMEOUT, except those in KEPT",         \
      .value_is_optional = true },                                                                 \
    { 'V', NULL, NULL, "print the version, and a debug log on standard error" }, \
    { 'v', "verify", NULL, NO_EFFECT },                                                            \
    { 'B', "bypass", NULL, NO_EFFECT },                                                            \
    { 'o', "node-options", .refusal = DSH_NO_SSH },                                                \
    { 'T', "trace", .refusal = "see railyard runs" },                                              \
    { 'q', "show-config", .refusal = "the settings are in railyard.conf" }
/* clang-format on */

/* Reads -t into *seconds. DSH_TIMEOUT and DSH_FANOUT supply defaults unless -X is given. Returns
 * 0, or -1 with *err set. */
int dsh_read_policy(struct remote_cmd *remote, unsigned long *seconds, struct error *err);

/* Returns a digest by which --retry recognises the same xdsh or xdcp work. It covers the
 * operands, the flags in "keys" (which ends with 0), and the working directory if a local path
 * is relative. Returns NULL if there is neither an operand after the noderange nor -F. The
 * caller frees it. */
char *dsh_work_digest(const struct arguments *arguments, const int *keys, bool words_are_paths);
