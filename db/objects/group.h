/* group.h - finds and changes the members of groups. The members of a static group are the nodes
 * that list it in their groups attribute. */
#pragma once

#include "db/objects/object.h"

bool group_is_dynamic(struct db *db, const char *group);

/* Appends the group's members, in the order of the table nodelist. */
int group_members(struct db *db, const char *group, struct strlist *members, struct error *err);

/* Like group_members(), but fails if a value that decides membership cannot be evaluated. */
int group_members_strictly(struct db *db, const char *group, struct strlist *members,
                           struct error *err);

/* These take a node's row in nodelist. group_join() adds the group at the end, unless the node
 * already has it. */
void group_join(struct db *db, struct row *node, const char *group);
void group_leave(struct db *db, struct row *node, const char *group);

/* Returns true if the static groups among the names surely have over "limit" members together. It
 * may return false for such groups, since it is only a quick way to refuse before any node is
 * loaded. */
bool groups_surely_exceed(struct db *db, const struct strlist *names, size_t limit);

/* Removes all members from the group except those in the sorted list "kept". */
void group_keep_only(struct db *db, const char *group, const struct strlist *kept);

/* Joins sorted node names with commas. Where all members of a static group of two or more are in
 * the list, the group's name replaces them. The caller frees the result. */
char *groups_abbreviate(struct db *db, const struct strlist *nodes);
