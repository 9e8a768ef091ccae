/* select.h - finds the nodes that meet conditions. Each attribute is read once for all nodes and
 * indexed by value, so that many dynamic groups cost little more than one. */
#pragma once

#include "db/objects/condition.h"

/* Appends the nodes in the order of nodelist. A value that cannot be evaluated counts as unset;
 * with "strictly" it is an error. */
int select_nodes(struct db *db, const struct conditions *conditions, bool strictly,
                 struct strlist *nodes, struct error *err);
