/* dsh.h - what xdsh and xdcp share beyond launch.h. */
#pragma once

#include "tools/run/launch.h"

#define DSH_NO_SSH "no ssh program is run; see the ssh settings in railyard.conf(5)"

/* Reads -t into *seconds. DSH_TIMEOUT and DSH_FANOUT give defaults, unless -X is given. */
int dsh_read_pace(struct launch *launch, unsigned long *seconds, struct error *err);
