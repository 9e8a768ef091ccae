/* stack.h - which NIC lies on which, and whether the kernel can build that. */
#pragma once

#include "common/nic/nic.h"

/* The last step of nics_resolve: fills in "lower" and "tag" from names such as ib0.8012, and
 * adds a fault to each NIC that cannot be built. */
void nic_stack_resolve(struct nics *nics);
