/* setup.h - the one stage of a built-in that sets files, and has a daemon take them up.
 *
 * A mark in /run outlives a run that ends between the two, so the next one tells the daemon. */
#pragma once

#include <sys/types.h>

#include "postscripts/runner/postscript.h"
#include "postscripts/system/daemon.h"

struct setup;

struct setup_file {
    const char *resource;
    char *path;
    mode_t mode;                /* if it is new; a new folder is as private as the file */
    char *found, *now, *wanted; /* NULL for no file */
};

struct setup_rules {
    struct daemon daemon;
    const char *resource; /* the files of this subject are the daemon's */
    bool starts, enables;

    /* Has the daemon's own program judge its configuration, before it is told. */
    int (*test)(struct script_ctx *ctx, struct error *err);

    /* Each may be NULL. "vet" comes before a file of the daemon's is written, "reload" replaces the
     * restart, and "verify" is called unless the subject has failed. */
    int (*vet)(struct script_ctx *ctx, const struct setup_file *file, struct error *err);
    int (*reload)(struct script_ctx *ctx, const struct setup *setup, struct error *err);
    void (*verify)(struct script_ctx *ctx, const struct setup *setup);
};

struct setup {
    const struct setup_rules *rules;
    struct {
        struct setup_file *items;
        size_t count;
    } files;
    bool has_daemon; /* whether a file of the daemon's was added */
    bool observed, stale, told;
    struct daemon_state found, now;
};

extern const struct builtin_stage *const setup_stages[];

struct setup *setup_create(const struct setup_rules *rules) NEVER_NULL;
void setup_release(void *state);

/* Reads the file, which is wanted as it is until setup_want(). The result is valid until the next
 * file is added. */
struct setup_file *setup_add_file(struct setup *setup, const char *resource, const char *path,
                                  mode_t mode, struct error *err);

/* Takes over the content. */
void setup_want(struct setup_file *file, char *content);
