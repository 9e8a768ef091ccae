/* rollback_log.h - the list of what one run has changed on this node.
 *
 * The log has one JSON object per line. A line is on disk before its change is made, so the log may
 * name a change that never happened, but it lacks none. A last line without a line end was cut
 * short, and does not count. */
#pragma once

#include "postscripts/files/file_state.h"

/* Account files are installed first, because they define the owners of the other files. They, and
 * the other files that decide whether the management node can log in, change under the watchdog.
 * Nodes store these numbers. */
enum sync_phase { SYNC_PHASE_ACCOUNTS, SYNC_PHASE_ACCESS, SYNC_PHASE_OTHERS };

struct logged_file {
    char *path;
    enum sync_phase phase;
    struct file_state before, after;
    struct strlist then_run;
    /* APPEND remembers its work in these files. Each has its old digest, or "" if it was absent. */
    struct pairs memory;
};

/* This is one of the synclist's scripts. */
struct logged_script {
    char *name;
    struct digest digest;
    char *installed; /* The run has started it from this path, which may be NULL. */
    bool runs_always;
};

/* A zeroed struct is an empty log. */
struct rollback_log {
    struct {
        struct logged_file *items;
        size_t count;
    } files;
    struct {
        struct logged_script *items;
        size_t count;
    } scripts;
};

/* These append one line. */
void rollback_log_add_file(struct buffer *text, const struct logged_file *file);
void rollback_log_add_script(struct buffer *text, const struct logged_script *script);

/* Fills an empty log, in which each file and each script appears once, in the order of its first
 * line. Call rollback_log_free() afterwards, even after a failure. */
int rollback_log_parse(const struct buffer *text, struct rollback_log *log, struct error *err);

void logged_file_free(struct logged_file *file);
void rollback_log_free(struct rollback_log *log);
