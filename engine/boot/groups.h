/* groups.h - nodes gathered by a text that they share, such as a cause. All zero is empty. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

struct node_groups {
    struct node_group {
        char *text;
        struct strlist nodes;
    } * items;
    size_t count;
};

void node_groups_add(struct node_groups *groups, const char *node, const char *text);

/* Gives "RANGE: TEXT" for each to db_warn or db_fault, and empties the list. */
void node_groups_note(struct node_groups *groups, struct db *db,
                      void (*note)(struct db *db, const char *format, ...));

void node_groups_free(struct node_groups *groups);
