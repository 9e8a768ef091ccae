/* service_config.h - the one stage of a built-in that sets files, and has a daemon take them up.
 *
 * A mark in /run outlives a run that ends between the two, so the next one tells the daemon. */
#pragma once

#include <sys/types.h>

#include "postscripts/runner/postscript.h"
#include "postscripts/system/daemon.h"

struct service_config;

struct service_file {
    const char *resource;
    char *path;
    mode_t mode;                /* if it is new; a new folder is as private as the file */
    char *found, *now, *wanted; /* NULL for no file */
};

struct service_spec {
    struct daemon daemon;
    const char *resource; /* the files of this subject are the daemon's */
    bool starts, enables;

    /* Has the daemon's own program judge its configuration, before it is told. */
    int (*test)(struct script_ctx *ctx, struct error *err);

    /* Each may be NULL. "vet" comes before a file of the daemon's is written, "reload" replaces the
     * restart, and "verify" is called unless the subject has failed. */
    int (*validate)(struct script_ctx *ctx, const struct service_file *file, struct error *err);
    int (*reload)(struct script_ctx *ctx, const struct service_config *config, struct error *err);
    void (*verify)(struct script_ctx *ctx, const struct service_config *config);
};

struct service_config {
    const struct service_spec *spec;
    struct {
        struct service_file *items;
        size_t count;
    } files;
    bool has_daemon; /* whether a file of the daemon's was added */
    bool observed, stale, reloaded;
    struct daemon_state found, now;
};

extern const struct builtin_stage *const service_config_stages[];

struct service_config *service_config_create(const struct service_spec *spec) NEVER_NULL;
void service_config_free(void *state);

/* Reads the file, which is wanted as it is until service_file_set(). The result is valid until the
 * next file is added. */
struct service_file *service_config_add_file(struct service_config *config, const char *resource,
                                             const char *path, mode_t mode, struct error *err);

/* Takes over the content. */
void service_file_set(struct service_file *file, char *content);
