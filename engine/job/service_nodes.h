/* service_nodes.h - converts xCAT's servicenode attribute into the SSH jump hosts through which a
 * node is reached. */
#pragma once

#include "db/store/db.h"
#include "engine/ssh/jump_list.h"

/* A cache with one entry per distinct value of the attribute. Start with a NULL pointer. */
struct service_nodes;

/* Returns the jump hosts for a node whose servicenode value is "list", which may be NULL. Returns
 * NULL if the node is reached directly. The result is valid until service_nodes_free(). */
const struct jump_list *service_nodes_find(struct service_nodes **known, struct db *db,
                                           const char *node, const char *list);
void service_nodes_free(struct service_nodes **known);
