/* script_dir.h - the site's postscripts directory, prepared for sending to nodes.
 *
 * This module decides whether a script's name means a built-in or a file. The directory is read
 * only when some script turns out to be a file. */
#pragma once

#include "common/wire/job.h"
#include "engine/filesync/fileset.h"

struct script_dir;

/* While "has_xcatd" says that xCAT is still in charge, the site's copies of the helpers that talk
 * to xcatd are sent as they are. Release the result with script_dir_free(), which accepts NULL. */
struct script_dir *script_dir_create(const char *install_dir, bool has_xcatd) NEVER_NULL;
void script_dir_free(struct script_dir *dir);

/* Resolves the script's name to a built-in, a site script or a program of the C kit. Sets
 * script->kind and script->content, and strips "builtin:" or "./" from the name. Fails if the
 * script does not exist or could not run on a node. Results are cached; "scanner" may be NULL, but
 * a name that was not resolved earlier is then an error. */
int script_dir_resolve(struct script_dir *dir, struct file_scanner *scanner,
                       struct job_script *script, struct error *err);

/* Returns the directory's file set, without taking a reference. Returns NULL until some name has
 * needed the directory. */
struct fileset *script_dir_fileset(const struct script_dir *dir);

/* Sets *kind to SCRIPT_SITE, SCRIPT_CHECKED or SCRIPT_KIT. Fails if the file could not run on a
 * node, for example because it has CRLF line ends or a byte-order mark. */
int script_dir_check_script(const char *path, enum script_kind *kind, struct error *err);
