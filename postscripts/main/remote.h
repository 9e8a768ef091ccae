/* remote.h - railyard-node as railyard starts it: the job on standard input, events on output. */
#pragma once

#include "postscripts/runner/runner.h"

/* "program" is this program's name in the cache. Returns the exit status. */
int remote_main(const struct runner_ops *ops, const char *program);
