/* prescripts.h - runs xCAT's prescripts: the site's scripts that run on the management node before
 * and after nodeset. */
#pragma once

#include "common/buffer.h"
#include "engine/node_buckets.h"

/* A zeroed struct has no scripts. */
struct prescripts {
    char *dir;
    const char *column, *action;
    struct node_bucket *lists; /* the nodes, grouped by their list of scripts */
};

/* Finds the nodes' prescripts, and fails if one is not executable. "column" is "begin" or "end",
 * and "action" is the state as typed to nodeset; both must outlive *prescripts. Call
 * prescripts_free() afterwards, even after a failure. */
int prescripts_read(struct db *db, const struct strlist *nodes, const char *column,
                    const char *action, struct prescripts *prescripts, struct error *err);

/* Runs the scripts and passes each line meant for standard output to "say". Close the database
 * first, since the scripts may change it. After exit code 1 the remaining scripts still run; after
 * a higher code they do not. Either makes the function fail. */
int prescripts_run(const struct prescripts *prescripts, void (*say)(const char *line),
                   struct error *err);

void prescripts_free(struct prescripts *prescripts);
