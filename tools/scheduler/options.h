/* options.h - what "resources" and "fit" share: which nodes, whom to ask, and the answer. */
#pragma once

#include "engine/scheduler/inventory.h"
#include "tools/cli/command.h"

enum { FLAG_SCHEDULER = FLAG_OWN, FLAG_CACHED, FLAG_MAX_AGE, SCHEDULER_FLAG_OWN };

extern const struct flag scheduler_flags[];

/* Surveys the nodes of the first word that meet -w, and closes the definitions. Afterwards only
 * survey->machines is narrowed to those. Free *survey after a failure too. */
int scheduler_query(struct command *command, struct inventory *inventory, struct error *err);

/* Seconds since the hardware was read, or -1 if it never was. */
int64_t hardware_age(const struct machine *machine);
