/* systemctl_shim.h - prevents a deadlock when a script starts a systemd unit during a boot.
 *
 * If the unit is ordered after one of Railyard's targets, the script would wait for the target
 * while the target waits for the script. So while a target is pending, scripts find this program as
 * "systemctl" in their PATH, and it adds --no-block to such a start. */
#pragma once

#include "common/wire/job.h"
#include "postscripts/system/milestones.h"

#define SYSTEMCTL_SHIM_DIR MILESTONE_DIR "/bin"

/* While a target is pending, adds a PATH to *overrides that begins with SYSTEMCTL_SHIM_DIR. */
void systemctl_shim_add(const struct pairs *variables, struct pairs *overrides);

/* This is main() when the program is called as systemctl. It returns only if the real systemctl
 * cannot be run. */
int systemctl_shim_main(char **argv);
