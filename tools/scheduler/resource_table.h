/* resource_table.h - "railyard resources" for people: a line for each node, the sums, and notes. */
#pragma once

#include "engine/scheduler/inventory.h"

int resource_table_print(const struct inventory *inventory, bool is_wide, struct error *err);
