/* names.h - which objects there are, and the site's keys. */
#pragma once

#include "common/strlist.h"
#include "db/store/rows.h"
#include "db/store/types.h"

bool object_exists(struct db *db, enum object_type type, const char *name);

/* Appends the names of all objects of the type, sorted. */
void object_names(struct db *db, enum object_type type, struct strlist *names);

/* Fills *err with ERR_NOT_FOUND and what the user may have meant. Returns -1. */
int object_missing(struct db *db, enum object_type type, const char *name, struct error *err);

bool node_is_hidden(struct db *db, const char *name);
const char *site_value(struct db *db, const char *key); /* or NULL */
