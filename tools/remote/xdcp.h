/* xdcp.h - the part of xdcp that copies files to nodes, for pscp and prsync. */
#pragma once

#include "tools/remote/copy_options.h"
#include "tools/remote/remote_cmd.h"

/* Applies every -o of the command line to *options. */
int xdcp_read_options(const struct arguments *arguments, bool for_scp, struct copy_options *options,
                      struct error *err);

/* Copies the sources to the target. The command's words are NODERANGE SOURCE... TARGET. Returns the
 * exit status, or -1. */
int xdcp_push(struct remote_cmd *remote, const struct copy_options *options, struct error *err);
