/* adapter.h - a site's C postscript as a built-in with one stage. */
#pragma once

#include "kit/railyard-postscript.h"
#include "postscripts/runner/postscript.h"

/* Runs it as the job's only script, as postscript_execute() does. */
void adapter_execute(const struct railyard_postscript *postscript, void *state,
                     const struct job *job, struct event *finish);
