/* units.h - asks systemd about the daemons of the management node, and starts them. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct unit_state {
    bool exists, is_masked, is_active, is_enabled;
};

/* Returns true if systemd runs this host. Otherwise the administrator starts the daemons. */
bool units_are_managed(void);

/* Reads the state of a unit. A systemctl that times out is an error, since the unit may well
 * exist. */
int unit_query(const char *unit, struct unit_state *state, struct error *err);

/* Runs "systemctl VERB UNIT" and waits for the result. */
int unit_command(const char *verb, const char *unit, struct error *err);

/* Returns true if the program is on PATH or in one of the sbin directories. */
bool daemon_is_installed(const char *program);
