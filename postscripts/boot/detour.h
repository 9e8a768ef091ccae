/* detour.h - a script that starts a unit which is ordered after one of Railyard's targets would
 * wait for the target, which waits for the script. So until both are settled, scripts find this
 * program as "systemctl", and such a start is only queued. */
#pragma once

#include "common/error.h"
#include "postscripts/boot/marks.h"

#define DETOUR_FOLDER MARK_FOLDER "/bin"

/* While a target is pending, puts that folder at the front of PATH. False if PATH cannot be set. */
bool detour_enter(void);

/* This program, called as systemctl. Returns only if the real one cannot be run. */
int detour_main(char **argv);
