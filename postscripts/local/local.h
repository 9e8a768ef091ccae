/* local.h - one built-in, run on the node itself from xCAT's variables in the environment. */
#pragma once

#include "postscripts/runner/postscript.h"

/* "arguments" are those after the built-in's name. Returns the exit status. */
int local_main(const struct postscript *postscript, char **arguments);
