/* recipe.h - reads from an osimage, and from the files that it names, all that genimage needs. It
 * checks everything that can be checked before the first package is installed. */
#pragma once

#include "common/packages/pkg_requests.h"
#include "db/store/db.h"
#include "engine/rootfs/distro.h"

/* This is one repository, as a package manager is told of it. */
struct pkg_source {
    const char *place; /* a directory that has an index, or a URL */
    const char *suite; /* for apt: "SUITE COMPONENT...", or "./" for a flat repository */
    bool is_distribution;
};

/* A zeroed struct may be freed. The strings belong to the pool. */
struct recipe {
    const char *name, *rootimgdir, *profile;
    const char *root;      /* ROOTIMGDIR/rootimg */
    const char *kernelver; /* may be NULL */
    struct distro distro;
    bool extends_root; /* The root exists, and the packages are added to a copy of it. */

    struct pkg_requests os, other; /* from pkglist and from otherpkglist */
    struct {
        struct pkg_source *items;
        size_t count;
    } sources;
    /* This is false if pkgdir gives no repository. The root's own repositories are then used. */
    bool has_distribution;

    struct strlist postinstall;
    struct pairs variables; /* environvar, and xCAT's IMG_ variables for postinstall */
    struct pool pool;
};

/* "kernelver" overrides the attribute unless it is NULL. With "fresh", an existing root is not
 * extended. Warnings go to the database handle. */
int recipe_read(struct recipe *recipe, struct db *db, const char *name, const char *kernelver,
                bool fresh, struct error *err);
void recipe_free(struct recipe *recipe);
