/* volcano.h - implements "railyard diagnose --volcano", which explains the state of a Volcano
 * job. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Prints the diagnosis of the job named "NAMESPACE/JOB". Returns the exit status, or -1. */
int volcano_diagnose(const char *name, bool json, struct error *err);
