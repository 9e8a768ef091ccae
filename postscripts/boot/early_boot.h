/* early_boot.h - runs the jobs that a booting node starts by itself, and implements the script
 * "bootstate", which reports their results to the server at the start of the boot job. */
#pragma once

#include "postscripts/runner/runner.h"

/* Runs the job on the node and prints its output. If "milestone" is not NULL, the output and
 * results are saved for bootstate. Returns the first failure, which the caller frees, or NULL on
 * success. Unless "rebooting" is NULL, it is set to whether the job ended because the node is
 * shutting down. */
char *early_boot_run(const struct runner_ops *ops, const struct job *job, const char *program,
                     const char *milestone, bool *rebooting);

/* Appends bootstate's output to *output and fills a FINISH event. "first_due" is the index of the
 * first script that the job will run. */
void early_boot_report(const struct job *job, size_t first_due, struct buffer *output,
                       struct event *finish);
