/* removal.h - removes or renames an object in every table that has rows for it. */
#pragma once

#include "db/objects/object.h"

/* Removes the object's rows from all tables except the main table of its type. */
void object_remove_details(struct db *db, enum object_type type, const char *name);

/* Removes all of the object's rows. A group is also removed from the groups of its members. */
void object_remove(struct db *db, enum object_type type, const char *name);

void table_remove_name(struct db *db, const struct table *table, const char *name);
void table_clear(struct db *db, const struct table *table);

int object_rename(struct db *db, enum object_type type, const char *old, const char *new,
                  struct error *err);
