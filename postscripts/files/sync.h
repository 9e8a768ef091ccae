/* sync.h - the internals of the built-in syncfiles, which also does the work of updatenode -F and
 * xdcp. */
#pragma once

#include "postscripts/files/append_merge.h"
#include "postscripts/files/backup.h"
#include "postscripts/files/file_diff.h"
#include "postscripts/files/rollback_store.h"
#include "postscripts/runner/postscript.h"

/* With more files than this, they are reported together and the first failure stops them all. */
enum { SYNC_MOST_RESOURCES = 1000 };

struct sync_entry {
    const struct manifest_entry *entry;
    enum sync_phase phase;
    struct file_install install;
    struct append_merge append_merge;
    struct backup backup; /* This is used only in the phases under the watchdog. */
    json_t *diff;         /* For --diff, this is sent once the change is final. */
    bool is_compared, is_written;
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
    struct file_differ differ;
    struct rollback_store store;
    size_t first_script; /* The entries from this index on are the scripts. */
    enum sync_phase phase;
    /* In a dry run, these are the scripts that the changes would start. */
    struct strlist would_trigger;
};

extern const struct builtin_stage sync_scripts_stage;

/* Records on disk that the scripts of an entry's "then_run" must run. Call this before the file
 * changes, so that they still run later if this run is interrupted. */
int sync_trigger(const char *then_run, struct error *err);

bool sync_script_is_owed(const char *name);

/* Runs a script as a stage's step; see script_run_synced(). It is no longer owed after a success.
 */
int sync_script_run(struct script_ctx *ctx, const char *name, const char *installed,
                    const struct digest *content, struct error *err);

bool sync_has_failure(const struct script_ctx *ctx);
