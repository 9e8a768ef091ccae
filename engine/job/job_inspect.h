/* job_inspect.h - finds all that is wrong with the nodes' jobs, without building them. */
#pragma once

#include "db/store/db.h"
#include "engine/settings.h"

enum inspected_part {
    INSPECTED_DEFINITION, /* a value that cannot be evaluated, or an address that two nodes have */
    INSPECTED_SCRIPTS,
    INSPECTED_VARIABLES,
    INSPECTED_KEYS,
    INSPECTED_IMAGE,
    INSPECTED_FILES,
    INSPECTED_PACKAGES
};

struct job_inspector {
    void (*fault)(void *context, const char *node, enum inspected_part part, const char *text);
    void *context;
};

/* Reads everything that a full updatenode of "nodes" would read, and calls inspector->fault for
 * each error that would stop the run or fail a node before its first script. "nodes" must be sorted
 * and not empty. Warnings about the synclists are appended to *notes. */
int job_builder_inspect(const struct settings *settings, struct db *db, const struct strlist *nodes,
                        const struct job_inspector *inspector, struct strlist *notes,
                        struct error *err);
