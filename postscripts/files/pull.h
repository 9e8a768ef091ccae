/* pull.h - the node's side of xdcp -P, which copies files to the management node.
 *
 * The script's first argument is "-R" (recursive) or "-", and the rest are the paths to send. */
#pragma once

#include "postscripts/runner/context.h"

void pull_execute(struct script_ctx *ctx, struct event *finish);
