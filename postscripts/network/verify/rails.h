/* rails.h - waits for the defined InfiniBand rails to have link, on a node where something other
 * than Railyard configures them. */
#pragma once

#include "postscripts/runner/context.h"

/* Waits for as long as a network built-in would, and changes nothing. Puts the result into a FINISH
 * event. */
void rails_await(struct script_ctx *ctx, struct event *finish);
