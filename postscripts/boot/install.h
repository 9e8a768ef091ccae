/* install.h - the built-ins that put Railyard's units on a node and take them off again. */
#pragma once

#include "postscripts/runner/postscript.h"

extern const struct postscript postscript_setuppostbootscripts, postscript_release;
