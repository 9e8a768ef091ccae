/* options.h - the flags that the commands resources and fit share, and the query that those flags
 * describe. */
#pragma once

#include "engine/scheduler/inventory.h"
#include "tools/cli/command.h"

enum { FLAG_SCHEDULER = FLAG_OWN, FLAG_CACHED, FLAG_MAX_AGE, SCHEDULER_FLAG_OWN };

extern const struct flag scheduler_flags[];

/* Reads the resources of the nodes in the noderange that match -w, and closes the database.
 * Conditions on resources narrow only inventory->machines; the other members still cover the nodes
 * that fail them. Free *inventory even after a failure. */
int scheduler_query(struct command *command, struct inventory *inventory, struct error *err);

/* Seconds since the hardware was read, or -1 if it never was. */
int64_t hardware_age(const struct machine *machine);
