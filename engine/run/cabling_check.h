/* cabling_check.h - compares the rails of a run's nodes with each other, once all have reported. It
 * finds what no node could know, as in the first run of a cluster. */
#pragma once

#include "engine/rails/rail_tracker.h"
#include "engine/settings.h"

/* Appends to *lines what the user must be told, and to *failed each node that is miscabled after
 * all, with the cause. With "stores", the reports go into the store. */
void cabling_check(const struct settings *settings, struct rail_tracker *tracker, bool stores,
                   struct strlist *lines, struct pairs *failed);
