/* early_boot.h - what a booting node does by itself before its boot job, and the script
 * "bootstate", which tells the server of that. */
#pragma once

#include "postscripts/runner/runner.h"

/* Runs the job here and prints as it goes. With a mark's name, what it printed and found is kept
 * for bootstate. Returns its first failure, for the caller to free, or NULL. *rebooting, unless
 * that is NULL, says whether the job ended because the node is shutting down. */
char *early_boot_run(const struct runner_ops *ops, const struct job *job, const char *program,
                     const char *milestone, bool *rebooting);

/* Appends bootstate's output, and fills a FINISH event. The job runs from "first_due" on. */
void early_boot_report(const struct job *job, size_t first_due, struct buffer *output,
                       struct event *finish);
