/* wishes.h - the packages that xCAT's variables ask for, and where they are. No I/O. */
#pragma once

#include "postscripts/runner/run.h"

/* One call of the package manager. */
struct wish {
    bool removes;
    struct strlist entries;   /* names and patterns; "@NAME" is a group */
    struct pairs environment; /* from #ENV: */
};

/* A folder on the management node, or a URL. */
struct source {
    char *place;
    char *suite;          /* what follows a URL for apt, such as "jammy main"; or NULL */
    bool is_distribution; /* a copy of its installation media, with repositories in sub-folders */
};

/* In the order in which they are met. All zero is empty. */
struct wishes {
    struct wish *items;
    size_t count;
    struct {
        struct source *items;
        size_t count;
    } sources;
};

/* Every entry is checked, so that none can be an option or other syntax. */
int wishes_read_os(struct run *run, struct wishes *wishes, struct error *err);
int wishes_read_other(struct run *run, struct wishes *wishes, struct error *err);
void wishes_free(struct wishes *wishes);

/* A group or a pattern: only the repositories tell what it stands for. */
bool entry_is_open(const char *entry);

/* Whether the entry names a version of that package, as "slurm-23.02" or "slurm=23.02". */
bool entry_pins(const char *entry, const char *package);
