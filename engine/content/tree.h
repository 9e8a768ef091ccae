/* tree.h - the site's postscripts folder, as nodes get it. It is read only if a script needs it. */
#pragma once

#include "common/wire/job.h"
#include "engine/content/parcel.h"

struct tree;

/* Release the result with tree_free(), which accepts NULL. */
struct tree *tree_create(const char *install_folder) NEVER_NULL;
void tree_free(struct tree *tree);

/* Decides what a script's name stands for, and sets its kind, its content and its plain name.
 * It fails for one that is not there or could not start.
 * A name that is new to the tree needs a loader; without one, that is an error. */
int tree_resolve(struct tree *tree, struct file_scanner *scanner, struct job_script *script,
                 struct error *err);

/* NULL until a name has been resolved to a file. */
struct parcel *tree_parcel(const struct tree *tree);

/* Fails for a file that could not start on a node, and else gives its kind. */
int tree_check_script(const char *path, enum script_kind *kind, struct error *err);
