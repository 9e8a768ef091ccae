/* builtins.h - the built-ins that make a node ready for its scheduler. */
#pragma once

#include "postscripts/runner/postscript.h"

extern const struct postscript postscript_configcgroup, postscript_gpustubs, postscript_inventory;
