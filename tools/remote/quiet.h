/* quiet.h - implements --quiet, which leaves out what a script prints unless it has changed
 * something, has failed, or warns. */
#pragma once

#include "common/wire/report.h"

/* True if the outcome of a script or a node is a change or anything but a success. With
 * "cannot_compare", as for a shell command, no success counts as a change. */
bool quiet_is_news(enum outcome outcome, bool cannot_compare);

/* Appends the lines of a script's output that --quiet prints. */
void quiet_select(const struct script_report *script, bool cannot_compare,
                  const struct buffer *output, struct buffer *selected);
