/* builtins.h - the network built-ins: one engine, with a scope for each of xCAT's names. */
#pragma once

#include "postscripts/runner/postscript.h"

extern const struct postscript postscript_configbond, postscript_configeth, postscript_configib,
    postscript_confignetwork, postscript_confignics, postscript_setroute;
