/* standalone.h - one built-in, run on the node itself from xCAT's variables in the environment. */
#pragma once

#include "postscripts/runner/runner.h"

/* argv starts with the built-in's name. Returns the exit status. */
int standalone_main(const struct runner_ops *ops, const struct builtin *builtin, int argc,
                    char **argv);
