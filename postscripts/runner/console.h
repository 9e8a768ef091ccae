/* console.h - runs a job that starts on the node itself, with no management node listening. */
#pragma once

#include "common/wire/report.h"
#include "postscripts/runner/runner.h"

/* Runs the job and prints the scripts' output as it arrives, unless "quiet" is set. The caller
 * releases *report with report_free(). */
void console_run(const struct runner_ops *ops, const struct job *job, const char *program,
                 bool quiet, struct report *report);
