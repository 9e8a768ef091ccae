/* service_nodes.h - from xCAT's servicenode attribute to the hosts that a node is reached through.
 */
#pragma once

#include "db/store/db.h"
#include "engine/ssh/jump_list.h"

/* Each different value of the attribute is worked out once. NULL is none so far. */
struct service_nodes;

/* "list" may be NULL. The result is NULL for a node that is reached directly, and else lives until
 * service_nodes_free(). */
const struct jump_list *service_nodes_find(struct service_nodes **known, struct db *db,
                                           const char *node, const char *list);
void service_nodes_free(struct service_nodes **known);
