/* standalone.h - runs one built-in from the node's own command line, with xCAT's variables taken
 * from the environment. */
#pragma once

#include "postscripts/runner/runner.h"

/* Runs the built-in and returns the exit status. argv starts with the built-in's name. */
int standalone_main(const struct runner_ops *ops, const struct builtin *builtin, int argc,
                    char **argv);
