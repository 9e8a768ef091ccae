/* printer.h - prints a run. The nodes' output or JSON goes to standard output; failures and the
 * summary go to standard error. */
#pragma once

#include "engine/run/rollout.h"
#include "tools/remote/progress.h"

struct printer;

/* Takes the nodes' standard output, for a command that compares it instead of printing it. */
struct output_capture {
    /* This gets each node that was started, with all that it printed. "output" is NULL if that was
     * more than "limit" bytes. */
    void (*ended)(void *context, const struct report *report, const struct buffer *output);
    void *context;
    size_t limit;
};

struct print_style {
    const char *subcommand;
    const char *spool_dir;
    bool json, fold, dry;
    const char *changed; /* This word is shown for OUTCOME_CHANGED. */
    bool frames_scripts; /* Print updatenode's lines around each script, and always a summary. */
    bool holds;          /* Print each node's lines together when the node ends. */
    bool ends_unread;    /* Interrupt the run if more output arrives after a write has failed. */
    bool quiet;          /* Print none of the nodes' output. */
    bool only_changes;   /* This is --quiet; see quiet.h. */
    bool cannot_compare; /* OUTCOME_CHANGED means no more than success. */

    /* If set, this returns a last line for a command that ended with "code". The printer frees
     * the line. */
    char *(*code_line)(int code);

    struct progress_detail detail;

    bool says_error; /* Print "NODE: Error: CAUSE" for a failure, as xCAT's power commands do. */
    const char *interface;    /* If set, each line starts with NODE-INTERFACE. */
    const char *success_line; /* If set, this is the last line of a node that has succeeded. */
    const struct output_capture *capture; /* This may be NULL. */
    bool diff;                            /* The nodes describe their changed files; see diffs.h. */
};

/* Returns a new printer, which printer_finish() frees. */
struct printer *printer_create(const struct print_style *style) NEVER_NULL;
/* Returns the callbacks through which a rollout feeds the printer. */
struct rollout_observer printer_observer(struct printer *printer);

/* Prints what was held back until the end, frees the printer and returns the exit status. */
int printer_finish(struct printer *printer);
