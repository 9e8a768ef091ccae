/* status_proofs.h - the lines of "railyard status" that say how the diskless nodes were proven. */
#pragma once

#include "engine/health/cluster_health.h"

/* Appends a blank line and one line for each kind of proof, or nothing if no node has booted
 * without a disk. */
void status_proofs_describe(const struct cluster_health *cluster, struct buffer *text);
