/* process.h - runs one of the node's own tools, such as systemctl, for a built-in.
 *
 * These calls give common/subprocess.h the settings that every built-in needs: the system's PATH,
 * the C locale, an otherwise empty environment and a process group that is killed at the deadline.
 */
#pragma once

#include <stdbool.h>

#include "common/wire/job.h"

/* Returns the exit status, and appends the first 4 MiB of both streams to *output. It returns -1 if
 * the program cannot start (ERR_NOT_FOUND if it is not installed), is killed by a signal or is
 * still running at the deadline. */
int process_run(const char *const *argv, double deadline, struct buffer *output, struct error *err);

/* These do the same, but any status other than 0 is an error that quotes the output. "output" may
 * be NULL. */
int process_check(const char *const *argv, double deadline, struct buffer *output,
                  struct error *err);
int process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                       struct error *err);

/* This is process_run() for a site's script, which also gets the variables. */
int process_run_script(const struct strlist *words, const struct pairs *variables, double deadline,
                       struct buffer *output, struct error *err);

bool process_can_run(const char *name);
