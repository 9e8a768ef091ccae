/* missed_report.h - notices that a shell did not find railyard-changed.
 *
 * A script that sets its own PATH loses the command, and goes on after the shell's complaint. It
 * would then count as unchanged, and pass a check, although it has tried to say otherwise. The
 * complaint is the only trace of that call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* A zeroed struct has seen nothing. */
struct missed_report {
    size_t matched; /* So many bytes of the complaint have been seen. */
};

void missed_report_scan(struct missed_report *missed, const char *bytes, size_t length);

/* Returns true, with *err set, if the output has shown such a call. */
bool missed_report_found(const struct missed_report *missed, struct error *err);
