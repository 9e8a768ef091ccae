/* master_probe.h - whether the management node answers, where it is not the one that started the
 * run. */
#pragma once

#include "common/address.h"

/* Asks again and again until the deadline. */
bool master_answers(const struct address *master, double deadline);
