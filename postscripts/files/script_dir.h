/* script_dir.h - keeps the node's copy of the site's postscripts directory (JOB_TREE) up to date,
 * and writes mypostscript there. */
#pragma once

#include "postscripts/runner/context.h"

/* Updates the directory and fills a FINISH event, without printing anything. Nothing changes until
 * every file that differs has arrived. Files that Railyard did not install are kept. */
void script_dir_execute(struct script_ctx *ctx, struct event *finish);
