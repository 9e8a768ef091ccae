/* process.h - runs a program that is the interface to something, such as systemctl. No shell. */
#pragma once

#include <stdbool.h>

#include "common/wire/job.h"

/* Returns its exit status. -1 if it cannot start (ERR_NOT_FOUND if there is none), dies by a
 * signal, or is still running at the deadline, which kills its process group.
 * Appends both its streams to *output. It runs in the C locale, with the system's PATH. */
int process_run(const char *const *argv, double deadline, struct buffer *output, struct error *err);

/* The same, but any status other than 0 is an error that quotes the output. "output" may be NULL.
 */
int process_check(const char *const *argv, double deadline, struct buffer *output,
                  struct error *err);

int process_check_list(const struct strlist *words, double deadline, struct buffer *output,
                       struct error *err);

/* As process_run, for a site's script: it gets the variables, and needs no "#!" line. */
int process_run_script(const struct strlist *words, const struct pairs *variables, double deadline,
                       struct buffer *output, struct error *err);

bool process_can_run(const char *name);
