/* rails.h - whether the defined rails have link, on a node where others configure them. */
#pragma once

#include "postscripts/runner/context.h"

/* Waits as a network built-in does, changes nothing, and fills a FINISH event. */
void rails_await(struct script_ctx *ctx, struct event *finish);
