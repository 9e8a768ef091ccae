/* host_routes.h - changes the routes of the management node, by running setroute on it.
 *
 * Nobody else can confirm that this host is still connected, as it does for a node. A change is
 * therefore refused if it could end a login or divert an attached network, and is taken back if a
 * node that answered before it no longer does. */
#pragma once

#include "tools/cli/command.h"
#include "tools/routes/route_set.h"

/* Adds or removes each route in turn, and reports those that fail. The command's database must be
 * closed. Returns the exit status, or -1. */
int host_routes_change(const struct command *command, const struct route_set *routes, bool removes,
                       struct error *err);
