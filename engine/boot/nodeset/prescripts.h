/* prescripts.h - the site's scripts that run on the management node before and after nodeset. */
#pragma once

#include "common/buffer.h"
#include "engine/node_buckets.h"

/* All zero is empty. */
struct prescripts {
    char *dir;
    const char *column, *action;
    struct node_bucket *lists; /* the nodes of each list of scripts */
};

/* "column" is begin or end; "action" is nodeset's state as typed. Both must outlive the result.
 * A script that cannot run is an error here. Free *prescripts after a failure too. */
int prescripts_read(struct db *db, const struct strlist *nodes, const char *column,
                    const char *action, struct prescripts *prescripts, struct error *err);

/* Call it with the database closed, since the scripts may change it. "say" gets each line for
 * standard output. After exit code 1 the other scripts still run; after a higher one, none. */
int prescripts_run(const struct prescripts *prescripts, void (*say)(const char *line),
                   struct error *err);

void prescripts_free(struct prescripts *prescripts);
