/* sync_plan.h - what a set of synclists gives each node. */
#pragma once

#include "db/store/db.h"
#include "engine/filesync/fileset.h"

struct sync_plan;

/* "lists" are paths, parted by commas. Release the result with sync_plan_free(), which accepts
 * NULL.
 */
struct sync_plan *sync_plan_create(struct db *db, const char *lists, bool of_image,
                                   struct strlist *notes, struct error *err);
void sync_plan_free(struct sync_plan *plan);

/* A sentence for each line whose noderange includes a name that is not defined. Such a line still
 * serves the nodes that are. */
const struct strlist *sync_plan_unknown_names(const struct sync_plan *plan);

/* Reads the sources that this node is to get and that have not been read yet. */
int sync_plan_load(struct sync_plan *plan, struct file_scanner *scanner, const char *node,
                   struct error *err);

/* For a node that was loaded. The caller releases the parcel. */
struct fileset *sync_plan_fileset(struct sync_plan *plan, const char *node, struct error *err);
