/* pull.h - the node's side of xdcp -P. The script's arguments are "-R" or "-", and then paths. */
#pragma once

#include "postscripts/runner/context.h"

void pull_execute(struct script_ctx *ctx, struct event *finish);
