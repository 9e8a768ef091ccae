/* names.h - looks up which objects exist, and reads the keys of the site table. */
#pragma once

#include "common/strlist.h"
#include "db/store/rows.h"
#include "db/store/types.h"

bool object_exists(struct db *db, enum object_type type, const char *name);

/* Appends the names of all objects of the type, sorted. */
void object_names(struct db *db, enum object_type type, struct strlist *names);

/* xCAT's words, which sites' scripts look for. The arguments are the name and the type. */
#define OBJECT_NOT_FOUND "Could not find an object named '%.300s' of type '%s'"

/* These report that an object, or a name in a noderange, does not exist, as ERR_NOT_FOUND, and
 * suggest a similar name. They return -1. */
int object_missing(struct db *db, enum object_type type, const char *name, struct error *err);
int node_or_group_missing(struct db *db, const char *name, struct error *err);

bool node_is_hidden(struct db *db, const char *name);
const char *site_value(struct db *db, const char *key); /* or NULL */
