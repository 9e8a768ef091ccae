/* variables.h - derives from the definitions the environment variables that xCAT gives to
 * postscripts. */
#pragma once

#include "common/wire/job.h"
#include "db/cluster/cluster.h"

/* Adds the variables that are the same on every node: the site table, the networks and defaults. */
void variables_of_cluster(struct db *db, struct pairs *variables);

/* Adds one node's own variables, which take precedence over the cluster's. */
int variables_of_node(struct object *node, struct pairs *variables, struct error *err);

/* Returns the node's MASTER if it is a host name and not an address, and otherwise NULL. In the
 * first case variables_of_node() leaves MASTER_IP empty. */
const char *variables_master_name(struct object *node);

/* Adds the variables that come from an image, except the package lists (see job_inputs.h). */
void variables_of_image(struct db *db, const char *image, struct pairs *variables);
