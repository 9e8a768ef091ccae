/* remote.h - railyard-node as the management node starts it over SSH: the job arrives on standard
 * input, and events are written to standard output. */
#pragma once

#include "postscripts/runner/runner.h"

/* Serves one request and returns the exit status. "program" is this program's name in the cache. */
int remote_main(const struct runner_ops *ops, const char *program);
