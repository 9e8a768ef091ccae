/* names.h - looks up which objects exist, and reads the keys of the site table. */
#pragma once

#include "common/strlist.h"
#include "db/store/rows.h"
#include "db/store/types.h"

bool object_exists(struct db *db, enum object_type type, const char *name);

/* Appends the names of all objects of the type, sorted. */
void object_names(struct db *db, enum object_type type, struct strlist *names);

/* Reports that an object does not exist, as ERR_NOT_FOUND, and suggests a similar name. Returns
 * -1. */
int object_missing(struct db *db, enum object_type type, const char *name, struct error *err);

bool node_is_hidden(struct db *db, const char *name);
const char *site_value(struct db *db, const char *key); /* or NULL */
