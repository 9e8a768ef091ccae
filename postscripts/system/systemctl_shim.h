/* systemctl_shim.h - a script that starts a unit which is ordered after one of Railyard's targets
 * would wait for the target, which waits for the script. So until both are settled, scripts find
 * this program as "systemctl", and such a start is only queued. */
#pragma once

#include "common/wire/job.h"
#include "postscripts/system/milestones.h"

#define SYSTEMCTL_SHIM_DIR MILESTONE_DIR "/bin"

/* While a target is pending, overrides the PATH of a script with one that starts at that folder. */
void systemctl_shim_add(const struct pairs *variables, struct pairs *overrides);

/* This program, called as systemctl. Returns only if the real one cannot be run. */
int systemctl_shim_main(char **argv);
