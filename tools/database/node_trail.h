/* node_trail.h - follows one node back through history, to tell which changed rows concern it.
 *
 * Those are its own rows, under whichever name it had, the rows of the groups that it is in now,
 * and the rows of the groups that it was in at the time. */
#pragma once

#include "db/store/history.h"

struct node_trail {
    const char *name;              /* at the point of history that has been reached */
    bool exists;                   /* at that point */
    bool was_found;                /* A node has had the name at some point. */
    struct strlist groups;         /* at that point; sorted */
    struct strlist present_groups; /* under the names that they had at that point */
};

/* Starts at the present. The node need not exist any more. */
void node_trail_begin(struct node_trail *trail, struct db *db, const char *node);

/* Steps back over a change, and removes from *diffs what does not concern the node. Call it for
 * every change, the newest first. */
void node_trail_step(struct node_trail *trail, struct row_diffs *diffs);

void node_trail_free(struct node_trail *trail);
