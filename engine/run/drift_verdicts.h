/* drift_verdicts.h - decides what a node's report says about its drift; see db/runs/drift.h. */
#pragma once

#include "common/wire/report.h"
#include "db/runs/runs.h"

/* Fills in the record's "verdicts" and "is_complete". */
void drift_verdicts_add(const struct run_record *run, const struct report *report,
                        struct node_record *record);
