/* volcano.h - railyard diagnose --volcano. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* Prints what there is to say of "NAMESPACE/JOB". Returns the exit status, or -1. */
int volcano_diagnose(const char *name, bool json, struct error *err);
