/* script_dir.h - the site's postscripts folder, as nodes get it. It is read only if a script needs
 * it. */
#pragma once

#include "common/wire/job.h"
#include "engine/filesync/fileset.h"

struct script_dir;

/* Release the result with script_dir_free(), which accepts NULL. */
struct script_dir *script_dir_create(const char *install_dir) NEVER_NULL;
void script_dir_free(struct script_dir *dir);

/* Decides what a script's name stands for, and sets its kind, its content and its plain name.
 * It fails for one that is not there or could not start.
 * A name that is new to the tree needs a loader; without one, that is an error. */
int script_dir_resolve(struct script_dir *dir, struct file_scanner *scanner,
                       struct job_script *script, struct error *err);

/* NULL until a name has been resolved to a file. */
struct fileset *script_dir_fileset(const struct script_dir *dir);

/* Fails for a file that could not start on a node, and else gives its kind. */
int script_dir_check_script(const char *path, enum script_kind *kind, struct error *err);
