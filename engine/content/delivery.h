/* delivery.h - what a set of synclists gives each node. */
#pragma once

#include "db/store/db.h"
#include "engine/content/parcel.h"

struct delivery;

/* "lists" are paths, parted by commas. Release the result with delivery_free(), which accepts NULL.
 */
struct delivery *delivery_create(struct db *db, const char *lists, bool of_image,
                                 struct strlist *notes, struct error *err);
void delivery_free(struct delivery *delivery);

/* A sentence for each line whose noderange includes a name that is not defined. Such a line still
 * serves the nodes that are. */
const struct strlist *delivery_unknown_names(const struct delivery *delivery);

/* Reads the sources that this node is to get and that have not been read yet. */
int delivery_load(struct delivery *delivery, struct file_scanner *scanner, const char *node,
                  struct error *err);

/* For a node that was loaded. The caller releases the parcel. */
struct parcel *delivery_parcel(struct delivery *delivery, const char *node, struct error *err);
