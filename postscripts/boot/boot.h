/* boot.h - the command "railyard-node boot", which Railyard's systemd units run at each boot.
 *
 * It applies the last verified network, finishes a run that a reboot interrupted, and notifies the
 * boot server, which then sends the boot job. If the server is unreachable, a node with a disk runs
 * its stored boot job instead. */
#pragma once

#include "postscripts/runner/runner.h"

/* Runs the command and returns the exit status. argv starts with the word "boot". */
int boot_main(const struct runner_ops *ops, int argc, char **argv);

/* Runs the stored job at "path", for STORED_JOB_OPTION, and returns the exit status. "program" is
 * this program's name in the cache. */
int boot_stored_main(const struct runner_ops *ops, const char *program, const char *path);
