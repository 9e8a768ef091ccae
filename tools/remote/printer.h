/* printer.h - a run on the terminal: the nodes' lines or JSON on standard output, failures and
 * the summary on standard error. */
#pragma once

#include "engine/run/rollout.h"

struct printer;

struct print_style {
    const char *subcommand;
    const char *spool_dir;
    bool json, fold, dry;
    const char *changed; /* the word for that result */
    bool frames_scripts; /* updatenode's lines round each script, and always a summary */
    bool holds;          /* a node's lines come together, at its end */
    bool ends_unread;    /* more output after a failed write interrupts the run */
    bool quiet;          /* no line of a node's */

    /* NULL, or gives a last line for a command that ended with that code. The printer frees it. */
    char *(*code_line)(int code);
};

/* Release the result with printer_finish(). */
struct printer *printer_create(const struct print_style *style) NEVER_NULL;
struct rollout_observer printer_observer(struct printer *printer);

/* Prints what was kept for the end, and returns the exit status. */
int printer_finish(struct printer *printer);
