/* topology.h - ClusterShell's topology.conf and host list, from the nodes' service nodes. */
#pragma once

#include "engine/clustershell/clush.h"

/* Whether ClusterShell takes the name as that one host, and not as a range, a group or a flag. */
bool topology_takes_name(const char *name);

/* For the nodes that are called. */
int topology_write(const struct clush_nodes *nodes, struct buffer *topology, struct buffer *hosts,
                   struct error *err);
