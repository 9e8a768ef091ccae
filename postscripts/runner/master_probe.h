/* master_probe.h - tests whether the management node is reachable. The watchdog uses this for jobs
 * that start on the node, where there is no SSH connection to confirm a change. */
#pragma once

#include "common/address.h"

/* Returns true as soon as the master answers, or false if it has not by the deadline. */
bool master_answers(const struct address *master, double deadline);
