/* sync.h - the built-in syncfiles, which also serves updatenode -F and xdcp. */
#pragma once

#include "postscripts/files/append_merge.h"
#include "postscripts/files/backup.h"
#include "postscripts/runner/postscript.h"

/* The rest is private to this folder. */
/* Account files come first, since they name the owners of the others. They, and what else decides
 * whether the management node can log in, change under the watchdog. */
enum sync_phase { SYNC_PHASE_ACCOUNTS, SYNC_PHASE_ACCESS, SYNC_PHASE_OTHERS };

struct sync_entry {
    const struct manifest_entry *entry;
    enum sync_phase phase;
    struct file_install install;
    struct append_merge append_merge;
    struct backup backup; /* only in a guarded turn */
    bool is_written;
    bool due;   /* it has a step in the current stage */
    bool ended; /* it has failed or given way, or it is a script that has run */
};

struct sync {
    struct manifest manifest;
    struct {
        struct sync_entry *items;
        size_t count;
    } entries;
    struct install_ctx installer;
    enum sync_phase phase;
    struct strlist would_trigger; /* in a dry run, the scripts that its changes would start */
};

extern const struct builtin_stage sync_scripts_stage;

/* Notes that the script is owed a run, before the file changes, so that a cut run cannot lose it.
 */
int sync_trigger(const char *script, struct error *err);
