/* scan.h - lists the files of an image's root, and marks those that a version leaves out. */
#pragma once

#include <sys/types.h>

#include "common/content/digest.h"
#include "common/path_in_root.h"
#include "common/pool.h"

struct root_file {
    const char *path; /* This is the path inside the root, as "/etc/passwd". */
    size_t parent;    /* This is the index of its directory. */
    mode_t mode;
    off_t size;
    dev_t device;
    ino_t inode;
    bool has_other_names;
    bool is_synced_secret; /* See synced.h. */
    bool is_left_out;
    bool is_wanted; /* A "+" line of the exlist names exactly this file. */
};

/* The first item is the root itself, with an empty path. A directory comes before its files. */
struct root_scan {
    struct root_file *items;
    size_t count;
    /* This changes with any file's name, content or attributes, although no file is read for it. */
    struct digest state;
    struct pool pool;
};

/* Call root_scan_free() afterwards, even after a failure. */
int root_scan(const char *root, struct root_scan *scan, struct error *err);
void root_scan_free(struct root_scan *scan);

/* Returns the file at this path inside the root, or NULL. No symbolic link is followed. */
struct root_file *root_scan_find(const struct root_scan *scan, const char *path);
