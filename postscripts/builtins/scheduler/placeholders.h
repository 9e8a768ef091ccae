/* placeholders.h - the all but empty files that GPU nodes leave in a shared root in place of their
 * libraries, and the stub that is mounted over each. Nothing in the root is opened for writing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "common/error.h"

struct dir {
    char *path; /* within the root */
    int fd;
    struct stat status;
};

struct library {
    const struct dir *dir;
    char *name, *path;
    bool stubbed;
};

/* The caller sets the first three. */
struct placeholders {
    const char *root_path;
    const char *own_dir; /* or NULL for the usual ones */
    int root;
    struct {
        struct dir *items;
        size_t count;
    } dirs;
    struct {
        struct library *items;
        size_t count;
    } libraries;
};

/* Fills the two lists, which must be empty. Free them after a failure too. */
int placeholders_find(struct placeholders *found, struct error *err);
void placeholders_free(struct placeholders *found);
/* Mounts the stub, or unmounts it if it is there. Returns 1, or 0 if the file has changed since it
 * was found, or -1. */
int placeholder_toggle(const struct library *library, struct error *err);
