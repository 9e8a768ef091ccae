/* reboots.h - handles scripts that reboot the node.
 *
 * After a node goes down during a script, it cannot tell whether the script rebooted it or the
 * power failed. A script that rebooted must not run again, but skipping one that was merely
 * interrupted would be a false success. The script's text is used to tell the two apart. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Fills *err for a job that ends early because the node is shutting down, and evaluates to -1. */
#define error_rebooting(err)                                                                       \
    error_named(err, ERR_REFUSED, FAIL_REBOOTING,                                                  \
                "the node is rebooting; the list goes on after the boot")
#define REBOOTED_NOTE "it rebooted the node, and is not run again\n"

/* Returns true if the script's name, or any line that is not a comment, mentions a reboot. */
bool script_may_reboot(const char *dir, const char *name);
