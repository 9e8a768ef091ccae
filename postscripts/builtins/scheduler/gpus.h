/* gpus.h - the GPUs on the PCI bus, whether or not a driver has taken them. */
#pragma once

#include "common/strlist.h"

/* Appends the model of each: the driver's name for it, or else its maker and PCI id. */
void gpus_list(struct strlist *models);
