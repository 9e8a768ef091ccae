/* interface.h - the flag -i of psh, pscp, prsync and pping, which reaches each node at the address
 * of the name NODE-INTERFACE. */
#pragma once

#include "engine/job/targets.h"

/* clang-format off */
#define INTERFACE_FLAG { 'i', "interface", "NAME", "reach each node at the address of NODE-NAME" }
/* clang-format on */

/* Gives each target the address that makehosts would write for that name, or else the one that the
 * name service has. A target without one gets a fault. Its host key is still the node's. */
int interface_readdress(struct targets *targets, const char *state_dir, const char *interface,
                        struct error *err);
