/* sync_plan.h - works out which files a set of synclists gives to each node.
 *
 * Create a plan once, call sync_plan_load() for each node, then get each node's files with
 * sync_plan_fileset(). The sources of a line are read once, and only if some node needs them. */
#pragma once

#include "db/store/db.h"
#include "engine/filesync/fileset.h"

struct sync_plan;

/* Parses the synclists, whose paths are separated by commas in "lists", and expands their
 * noderanges. "of_image" says that the lists come from an osimage. For "environvar", see
 * synclist_read(). Warnings are appended to *notes. Returns NULL on failure. Release the result
 * with sync_plan_free(), which accepts NULL. */
struct sync_plan *sync_plan_create(struct db *db, const char *lists, const char *environvar,
                                   bool of_image, struct strlist *notes, struct error *err);
void sync_plan_free(struct sync_plan *plan);

/* Returns one message for each line whose noderange includes an undefined name. Such a line still
 * applies to the nodes that are defined. */
const struct strlist *sync_plan_unknown_names(const struct sync_plan *plan);

/* Scans the sources of the lines that apply to this node, unless they were scanned for an earlier
 * node. Fails if a source is missing or invalid, or if there are too many files. */
int sync_plan_load(struct sync_plan *plan, struct file_scanner *scanner, const char *node,
                   struct error *err);

/* Returns the files for a node for which sync_plan_load() has succeeded, or NULL on failure. The
 * caller releases the result with fileset_unref(). */
struct fileset *sync_plan_fileset(struct sync_plan *plan, const char *node, struct error *err);
