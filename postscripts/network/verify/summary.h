/* summary.h - a link's state for the result, in words and as facts. */
#pragma once

#include "postscripts/network/kernel/ports.h"
#include "postscripts/runner/context.h"

/* The link must exist. */
void summary_fill(struct resource *resource, const struct net_state *net, const struct ports *ports,
                  struct ifname name);

void summary_of_route(struct resource *resource, const struct net_object *route);
