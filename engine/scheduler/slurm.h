/* slurm.h - reads the nodes' capacity, usage and state from Slurm, through scontrol. */
#pragma once

#include "engine/scheduler/machines.h"

/* Both fill an empty *machines: slurm_read() runs scontrol, and slurm_parse() takes its output for
 * nodes and partitions. Call machines_free() afterwards, even after a failure. */
int slurm_read(struct machines *machines, struct error *err);
int slurm_parse(const char *scontrol_output, struct machines *machines, struct error *err);
