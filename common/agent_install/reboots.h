/* reboots.h - a node that goes down during a script cannot tell whether the script did that or the
 * power failed. Passing over a script that was merely cut short would be a false success. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Fills *err for a job that ends early because the node has begun to shut down. Yields -1. */
#define error_rebooting(err)                                                                       \
    error_named(err, ERR_REFUSED, FAIL_REBOOTING,                                                  \
                "the node is rebooting; the list goes on after the boot")
#define REBOOTED_NOTE "it rebooted the node, and is not run again\n"

/* Whether its name, or a line that is no comment, speaks of a reboot. */
bool script_may_reboot(const char *dir, const char *name);
