/* boot_hooks.h - lets a job survive a reboot, and tells systemd how far it has come.
 *
 * The runner calls these hooks around each script. They:
 *  - journal each result, so that a resumed job skips the scripts that have finished;
 *  - save the job, so that a node with a disk can run it when the server is down;
 *  - save the inputs of the network built-ins, for replay early in the next boot;
 *  - complete railyard-ready.target and railyard-configured.target.
 *
 * A dry run stores nothing. */
#pragma once

#include "postscripts/runner/runner.h"

extern const struct job_hooks boot_hooks;
