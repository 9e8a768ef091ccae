/* console.h - connects the terminal to a node's serial console, with ipmitool's serial over LAN. */
#pragma once

#include "engine/power/bmc.h"

/* This is not ipmitool's "~", which an SSH session around the console would take for itself. */
#define CONSOLE_ESCAPE "&"

/* Fails, and names the package, if ipmitool is missing. */
int console_check(struct error *err);

/* Ends any other session of the console. The BMC's cipher suite must be known. */
int console_release(const struct bmc *bmc, const struct power_settings *settings,
                    struct error *err);

/* Runs until the user leaves or a signal arrives. The terminal is then as it was before, however
 * ipmitool has ended. */
int console_attach(const struct bmc *bmc, const struct power_settings *settings, struct error *err);
