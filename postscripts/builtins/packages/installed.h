/* installed.h - the node's packages, from dpkg or rpm. */
#pragma once

#include <stdbool.h>

#include "common/strlist.h"

enum package_format { FORMAT_DEB, FORMAT_RPM };

struct package {
    char *name, *version, *architecture;
    bool is_whole;            /* not if dpkg stopped half way */
    struct strlist spellings; /* each way to name it in a list */
    struct strlist provides;  /* rpm has too many to list, and is asked */
};

/* All zero is empty. */
struct installed {
    struct package *items;
    size_t count;
};

/* Replaces *installed. */
int installed_read(enum package_format format, double deadline, struct installed *installed,
                   struct error *err);
void installed_free(struct installed *installed);

/* The entry may be a pattern. */
bool package_matches(const struct package *package, const char *entry);

/* Whether a whole package matches the entry, or provides it. */
bool installed_has(const struct installed *installed, enum package_format format, const char *entry,
                   double deadline);

bool installed_has_same(const struct installed *installed, const struct package *package);
