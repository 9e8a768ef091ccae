/* service_config.h - the shared stage of built-ins that write configuration files and then make a
 * daemon load them, such as setupntp, syslog and remoteshell.
 *
 * A flag file in /run is created before the files of a running daemon change, and is removed after
 * the reload. If a run is interrupted between the two, the next run reloads the daemon. */
#pragma once

#include <sys/types.h>

#include "postscripts/runner/postscript.h"
#include "postscripts/system/daemon.h"

struct service_config;

struct service_file {
    const char *resource;
    char *path;
    /* This is the mode of a new file. A new directory is private if the file is. */
    mode_t mode;
    /* These are the original, current and wanted contents. NULL means that there is no file. */
    char *found, *now, *wanted;
};

struct service_spec {
    struct daemon daemon;
    const char *resource; /* The files that belong to this resource are the daemon's. */
    bool starts, enables;
    bool has_label_stage; /* An earlier stage of the built-in sees to the files' SELinux labels. */

    /* Asks the daemon's own program to check its configuration, before a start or reload. */
    int (*test)(struct script_ctx *ctx, struct error *err);

    /* These three may be NULL. "validate" is called before one of the daemon's files is written,
     * "reload" is used in place of a restart, and "verify" is called unless the resource has
     * failed. */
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
    bool has_daemon; /* One of the daemon's files has been added. */
    bool observed, stale, reloaded;
    struct daemon_state found, now;
};

/* The stage's state is a struct service_config. The list holds only this stage. */
extern const struct builtin_stage service_config_stage;
extern const struct builtin_stage *const service_config_stages[];

struct service_config *service_config_create(const struct service_spec *spec) NEVER_NULL;
void service_config_free(void *state);

/* Reads the file and adds it to the configuration. The file is left as it is unless
 * service_file_set() is called. Returns NULL on error; the result is valid until the next file is
 * added. */
struct service_file *service_config_add_file(struct service_config *config, const char *resource,
                                             const char *path, mode_t mode, struct error *err);

/* Sets the wanted content and takes ownership of it. NULL asks for the file to be removed. */
void service_file_set(struct service_file *file, char *content);
