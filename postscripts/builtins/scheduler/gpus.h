/* gpus.h - finds the GPUs on the PCI bus, whether or not a driver is bound to them. */
#pragma once

#include "common/strlist.h"

/* Appends the model of each GPU: the driver's name for it, or else its vendor and PCI id. */
void gpus_list(struct strlist *models);
