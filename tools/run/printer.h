/* printer.h - a run on the terminal: the nodes' lines or JSON on standard output, failures and
 * the summary on standard error. */
#pragma once

#include "engine/run/update.h"

struct printer;

/* Release the result with printer_free(). */
struct printer *printer_create(bool json, enum job_mode mode) NEVER_NULL;
void printer_free(struct printer *printer);

struct update_watcher printer_watcher(struct printer *printer);

/* Prints the summary, if the run began. Returns how many nodes did not succeed. */
size_t printer_summarize(struct printer *printer);
