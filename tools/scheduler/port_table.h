/* port_table.h - prints the table of "railyard resources --ports". */
#pragma once

#include "engine/scheduler/machines.h"

int port_table_print(const struct machines *machines, struct error *err);
