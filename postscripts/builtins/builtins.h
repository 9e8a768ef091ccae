/* builtins.h - the built-ins that stand for xCAT's usual scripts. */
#pragma once

#include "postscripts/runner/postscript.h"

extern const struct postscript postscript_syslog, postscript_remoteshell, postscript_setupntp,
    postscript_ospkgs, postscript_otherpkgs;
