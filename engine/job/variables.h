/* variables.h - xCAT's variables for postscripts, from the definitions. */
#pragma once

#include "common/wire/job.h"
#include "db/cluster/cluster.h"

/* Those that are the same on every node: the site table and the networks; and defaults. */
void variables_of_cluster(struct db *db, struct pairs *variables);

/* One node's own; they win over the cluster's. */
int variables_of_node(struct object *node, struct pairs *variables, struct error *err);

/* The node's MASTER if that is a name, else NULL. Its MASTER_IP is then left empty. */
const char *variables_master_name(struct object *node);

/* Those of a node's that come from its image, but for the package lists: see job_inputs.h. */
void variables_of_image(struct db *db, const char *image, struct pairs *variables);
