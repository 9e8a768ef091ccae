/* dsh.h - what xdsh and xdcp share beyond remote_cmd.h. */
#pragma once

#include "tools/remote/remote_cmd.h"

#define DSH_NO_SSH "no ssh program is run; see the ssh settings in railyard.conf(5)"

/* Rows that both have. */
/* clang-format off */
#define DSH_FLAGS                                                                                  \
    { 'f', NULL, "N", "the same as --fanout" },                                                    \
    { 'Q', "silent", NULL, "print none of the nodes' output" },                                    \
    { 'X', "ignoreEnv", "KEPT", "ignore DSH_FANOUT and DSH_TIMEOUT, but for those",                \
      .value_is_optional = true },                                                                 \
    { 'V', NULL, NULL, "print the version, and a debug log on standard error" }, \
    { 'v', "verify", NULL, NO_EFFECT },                                                            \
    { 'B', "bypass", NULL, NO_EFFECT },                                                            \
    { 'o', "node-options", .refusal = DSH_NO_SSH },                                                \
    { 'T', "trace", .refusal = "see railyard runs" },                                              \
    { 'q', "show-config", .refusal = "the settings are in railyard.conf" }
/* clang-format on */

/* Reads -t into *seconds. DSH_TIMEOUT and DSH_FANOUT give defaults, unless -X is given. */
int dsh_read_policy(struct remote_cmd *remote, unsigned long *seconds, struct error *err);

/* What tells this xdsh or xdcp from another: its words, the flags with those keys (ended by 0), and
 * the working directory if it reads or writes local files by a relative path. NULL if it has no
 * words and none of those flags. The caller frees it. */
char *dsh_work_digest(const struct arguments *arguments, const int *keys, bool words_are_paths);
