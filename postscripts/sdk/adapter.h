/* adapter.h - presents a site's C postscript to the runner's code as a built-in with one stage, so
 * that it gets the same dry run, undo and reporting. */
#pragma once

#include "postscripts/runner/postscript.h"
#include "postscripts/sdk/railyard-postscript.h"

/* Runs the postscript as the job's only script and fills a FINISH event, as postscript_execute()
 * does. */
void adapter_execute(const struct railyard_postscript *postscript, void *state,
                     const struct job *job, struct event *finish);
