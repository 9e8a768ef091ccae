/* script_dir.h - keeps the node's copy of the site's postscripts directory (JOB_TREE) up to date,
 * and writes mypostscript there. */
#pragma once

#include "postscripts/runner/context.h"

/* Updates the directory and fills a FINISH event, without printing anything. Nothing changes until
 * every file that differs has arrived. Files that Railyard did not install are kept. */
void script_dir_execute(struct script_ctx *ctx, struct event *finish);

/* Calls "run" in JOB_TREE as it would be after an update, for a dry run. Where the node's copy
 * differs, only this process and its children see the new one, in a mount namespace of their own.
 */
void script_dir_preview(struct script_ctx *ctx,
                        void (*run)(struct script_ctx *ctx, struct event *finish),
                        struct event *finish);
