/* topology.h - generates ClusterShell's topology.conf and host list, with each node's service node
 * as its gateway. */
#pragma once

#include "engine/clustershell/clush.h"

/* Returns true if ClusterShell reads the name as one host, and not as a range, group or option. */
bool topology_takes_name(const char *name);

/* Appends the text of the two files to *topology and *hosts, for the nodes with "is_called" set. */
int topology_write(const struct clush_nodes *nodes, struct buffer *topology, struct buffer *hosts,
                   struct error *err);
