/* script_dir.h - the site's postscripts folder on the node, at JOB_TREE, with mypostscript. */
#pragma once

#include "postscripts/runner/context.h"

/* Nothing in it changes until all that differs has arrived. Files that Railyard did not put there
 * stay. It prints nothing, and fills a FINISH event. */
void script_dir_execute(struct script_ctx *ctx, struct event *finish);
