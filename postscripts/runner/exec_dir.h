/* exec_dir.h - the directory from which a node runs programs whose usual place is mounted noexec.
 *
 * It has the cached programs in "cache", and a second postscripts directory in "xcatpost". Both are
 * only copies, and a node that has no such mount never gets the directory. The bootstrap command
 * puts the node program there in the same way. */
#pragma once

#include "common/error.h"
#include "common/exec_policy.h"
#include "common/pairs.h"
#include "postscripts/runner/context.h"

/* The places where the directory may be. The list ends with NULL. */
extern const char *const exec_dirs[];

/* Returns the directory, which it creates if necessary. "blocked" is the noexec path, for the
 * message. */
const char *exec_dir_make(const char *blocked, struct error *err);

/* Removes the copy of JOB_TREE, wherever there is one that is not read-only. */
int exec_dir_remove_scripts(struct error *err);

/* Makes that copy anew, and fills a FINISH event. Only the executable files that root alone can
 * change are really copied; the others are links to their originals. */
void exec_dir_copy_scripts(struct script_ctx *ctx, struct event *finish);

/* Makes that copy the working directory. */
int exec_dir_enter_scripts(struct error *err);

/* If the working directory is that copy, this adds a PWD and a PATH that lead there to
 * *overrides. */
void exec_dir_add_variables(const struct pairs *variables, struct pairs *overrides);
