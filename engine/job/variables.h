/* variables.h - derives from the definitions the environment variables that xCAT gives to
 * postscripts. */
#pragma once

#include "common/wire/job.h"
#include "db/cluster/cluster.h"

/* Adds the variables that are the same on every node: the site table, the networks and defaults. */
void variables_of_cluster(struct db *db, struct pairs *variables);

/* Adds TABLE_LINES, and TABLE_LINEn for each enabled row of the table. */
void variables_of_table(struct db *db, const struct table *table, struct pairs *variables);

/* Adds one node's own variables, which take precedence over the cluster's. Those that need an
 * address which is not in the definitions are left to job_addresses_complete(). */
int variables_of_node(struct object *node, struct pairs *variables, struct error *err);

/* Appends the host names whose addresses the node's variables need: its master's, and its own if it
 * has no ip. */
void variables_names_to_resolve(struct object *node, struct strlist *names);

/* Adds the variables with which a server of Chef or Puppet finds its clients, if the node is one.
 * "servers" is the result of variables_list_config_servers(), which is sorted. */
void variables_of_config_server(struct object *node, const struct strlist *servers,
                                struct pairs *variables);
void variables_list_config_servers(struct db *db, struct strlist *servers);

/* Returns the variable that has a node's value of this column, or NULL. */
const char *variables_name_of(struct field field);

/* Adds the variables that come from an image, except the package lists (see job_inputs.h). */
void variables_of_image(struct db *db, const char *image, struct pairs *variables);
