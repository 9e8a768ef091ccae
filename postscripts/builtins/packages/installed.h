/* installed.h - lists the packages installed on the node, by asking dpkg or rpm, and matches the
 * entries of a package list against them. */
#pragma once

#include <stdbool.h>

#include "common/packages/pkg_requests.h"
#include "common/strlist.h"

struct package {
    char *name, *version, *architecture;
    bool is_whole;            /* This is false if dpkg stopped half way. */
    struct strlist spellings; /* These are all the ways in which a list can name the package. */
    /* This is filled for dpkg only; rpm has too many to list, and is asked for each entry. */
    struct strlist provides;
};

/* A zeroed struct is an empty list. */
struct installed {
    struct package *items;
    size_t count;
};

/* Replaces the contents of *installed with the node's packages. Release them with
 * installed_free(). */
int installed_read(enum package_format format, double deadline, struct installed *installed,
                   struct error *err);
void installed_free(struct installed *installed);

/* Returns true if the list entry, which may be a pattern, names the package. */
bool package_matches(const struct package *package, const char *entry);

/* Returns true if a fully installed package matches the entry or provides it. */
bool installed_has(const struct installed *installed, enum package_format format, const char *entry,
                   double deadline);

/* Returns true if a package with the same name, version and architecture is installed. */
bool installed_has_same(const struct installed *installed, const struct package *package);

/* Returns true if the entry is a comparison, such as "slurm >= 23", that an installed rpm of that
 * name satisfies. zypper would upgrade the package all the same. */
bool installed_satisfies(const struct installed *installed, const char *entry, double deadline);
