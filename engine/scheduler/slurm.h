/* slurm.h - the nodes as slurmctld has them. */
#pragma once

#include "engine/scheduler/machines.h"

/* Each fills an empty list. Free it after a failure too. */
int slurm_read(struct machines *machines, struct error *err);
int slurm_parse(const char *scontrol_output, struct machines *machines, struct error *err);
