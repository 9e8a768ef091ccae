/* sync.h - the internals of the built-in syncfiles, which also does the work of updatenode -F and
 * xdcp. */
#pragma once

#include "postscripts/files/append_merge.h"
#include "postscripts/files/backup.h"
#include "postscripts/runner/postscript.h"

/* These declarations are shared by sync.c and sync_scripts.c only. */
/* Account files are installed first, because they define the owners of the other files. They, and
 * the other files that decide whether the management node can log in, change under the watchdog. */
enum sync_phase { SYNC_PHASE_ACCOUNTS, SYNC_PHASE_ACCESS, SYNC_PHASE_OTHERS };

struct sync_entry {
    const struct manifest_entry *entry;
    enum sync_phase phase;
    struct file_install install;
    struct append_merge append_merge;
    struct backup backup; /* This is used only in the phases under the watchdog. */
    bool is_written;
    bool due; /* The entry has a step in the current stage. */
    /* The entry has failed, is overridden by a later one, or is a script that has run. */
    bool ended;
};

struct sync {
    struct manifest manifest;
    struct {
        struct sync_entry *items;
        size_t count;
    } entries;
    struct install_ctx installer;
    enum sync_phase phase;
    /* In a dry run, these are the scripts that the changes would start. */
    struct strlist would_trigger;
};

extern const struct builtin_stage sync_scripts_stage;

/* Records on disk that the scripts of an entry's "then_run" must run. Call this before the file
 * changes, so that they still run later if this run is interrupted. */
int sync_trigger(const char *then_run, struct error *err);
