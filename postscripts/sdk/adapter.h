/* adapter.h - a site's C postscript as a built-in with one stage. */
#pragma once

#include "postscripts/runner/postscript.h"
#include "postscripts/sdk/railyard-postscript.h"

/* Runs it as the job's only script, as postscript_execute() does. */
void adapter_execute(const struct railyard_postscript *postscript, void *state,
                     const struct job *job, struct event *finish);
