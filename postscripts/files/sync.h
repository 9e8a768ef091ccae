/* sync.h - the built-in syncfiles, which also serves updatenode -F and xdcp. */
#pragma once

#include "postscripts/files/amendment.h"
#include "postscripts/runner/postscript.h"

extern const struct postscript postscript_syncfiles;

/* The rest is private to this folder. */
struct sync_entry {
    const struct item *item;
    struct placement placement;
    struct amendment amendment;
    bool due;   /* it has a step in the current stage */
    bool ended; /* it has failed or given way, or it is a script that has run */
};

struct sync {
    struct manifest manifest;
    struct {
        struct sync_entry *items;
        size_t count;
    } entries;
    struct placer placer;
    struct strlist would_trigger; /* in a dry run, the scripts that its changes would start */
    bool filled;                  /* the cache has what the current plan needs */
};

extern const struct stage sync_scripts_stage;

/* Notes that the script is owed a run, before the file changes, so that a cut run cannot lose it.
 */
int sync_trigger(const char *script, struct error *err);
