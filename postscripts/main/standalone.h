/* standalone.h - one built-in, run on the node itself from xCAT's variables in the environment. */
#pragma once

#include "common/wire/report.h"
#include "postscripts/runner/postscript.h"

/* "arguments" are those after the built-in's name. Returns the exit status. */
int standalone_main(const struct postscript *postscript, char **arguments);

/* Runs a job that the node has kept, and prints as it goes. "program" is as for runner_run. */
void standalone_run(const struct job *job, const char *program, struct report *report);
