/* group.h - who belongs to a group. A static group's members are the nodes that name it. */
#pragma once

#include "db/objects/object.h"

bool group_is_dynamic(struct db *db, const char *group);

/* Appends them in the order of nodelist. */
int group_members(struct db *db, const char *group, struct strlist *members, struct error *err);

/* The same, but fails if a value that decides who is a member cannot be evaluated. */
int group_members_strictly(struct db *db, const char *group, struct strlist *members,
                           struct error *err);

/* These take a row of nodelist. Joining puts the group last, unless it is there. */
void group_join(struct db *db, struct row *node, const char *group);
void group_leave(struct db *db, struct row *node, const char *group);

/* Takes the group from all its members but those in "kept", a sorted list. */
void group_keep_only(struct db *db, const char *group, const struct strlist *kept);

/* Joins the sorted nodes with commas, naming instead each static group of two or more that is there
 * whole. The caller frees the result. */
char *groups_abbreviate(struct db *db, const struct strlist *nodes);
