/* boot.h - "railyard-node boot", which the units run. */
#pragma once

#include "postscripts/runner/runner.h"

/* argv starts with the word "boot". Both functions return the exit status. */
int boot_main(const struct runner_ops *ops, int argc, char **argv);

/* For STORED_JOB_OPTION. "program" is this program's name in the cache. */
int boot_stored_main(const struct runner_ops *ops, const char *program, const char *path);
