/* requirements.h - finds out whether a root has all that a node needs in order to boot from it. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/pool.h"
#include "common/strlist.h"

/* The paths are real ones, and belong to the pool that was given to requirements_check(). */
struct root_kernel {
    const char *release, *path;
    bool reads_zstd; /* This is false only if its configuration says so. */
};

/* Finds the kernel, which is the newest unless "release" is set. Fails with one message that names
 * every package that the root or this host lacks. */
int requirements_check(const char *root, const char *release, bool has_acls,
                       struct root_kernel *kernel, struct pool *pool, struct error *err);

/* Appends the packages that the root lacks, by the names that its distribution gives them. If
 * "release" is not NULL, it needs that kernel. */
void requirements_list_missing(const char *root, const char *release, bool has_acls,
                               struct strlist *packages);

/* Fails if a view lacks a program that the booted node needs, because the exlist removed it, or if
 * its fstab would stop the boot. */
int requirements_check_view(const char *view, struct error *err);
