/* placeholders.h - finds the nearly empty files that GPU nodes leave in a shared root in place of
 * their libraries, and mounts a stub library over each.
 *
 * Nothing in the shared root is opened for writing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "common/error.h"

struct dir {
    char *path; /* The path is relative to the shared root. */
    int fd;
    struct stat status;
};

struct library {
    const struct dir *dir;
    char *name, *path;
    bool stubbed;
};

/* The caller sets root_path, own_dir and root; placeholders_find() fills the rest. */
struct placeholders {
    const char *root_path;
    const char *own_dir; /* This is the library directory to search, or NULL for the usual ones. */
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

/* Fills "dirs" and "libraries", which must be empty. Call placeholders_free() after a failure
 * too. */
int placeholders_find(struct placeholders *found, struct error *err);
void placeholders_free(struct placeholders *found);
/* Mounts the stub on the library, or unmounts a stub that is mounted. Returns 1 on success, 0 if
 * the file has changed since it was found, and -1 on error. */
int placeholder_toggle(const struct library *library, struct error *err);
