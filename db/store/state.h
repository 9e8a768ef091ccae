/* state.h - what Railyard has learnt or written, as opposed to what users define: a JSON value for
 * each name. It lies in railyard.db, so a node's state is renamed and removed with the node, comes
 * back when a removal is undone, and travels in a dump. Setting it makes no entry in history. */
#pragma once

#include "common/json.h"
#include "db/store/db.h"

enum state_kind {
    STATE_BOOTS,      /* by node: what the boot server knows of its boots */
    STATE_DHCP,       /* by node: its entries in the DHCP server's file */
    STATE_HARDWARE,   /* by node: what it last said of its hardware */
    STATE_IMAGE_KEYS, /* by "TYPE BASE64 ROOT": whether that image still has that host key */
    STATE_SITE,       /* by subject */
};

#define STATE_SITE_DHCP "dhcp"   /* it is set once makedhcp has run */
#define STATE_SITE_HOSTS "hosts" /* and this once makehosts has */

bool state_has(struct db *db, enum state_kind kind, const char *name);

/* NULL if there is none. The caller releases it. */
json_t *state_get(struct db *db, enum state_kind kind, const char *name);

/* NULL removes it. Nothing is stored for a node that is not defined. */
void state_set(struct db *db, enum state_kind kind, const char *name, const json_t *value);

/* Appends the names that have a value, sorted. */
void state_names(struct db *db, enum state_kind kind, struct strlist *names);

/* Appends [TABLE, NAME, VALUE] to the array for each value, for a dump. */
void state_export(struct db *db, json_t *rows);

/* Takes from such an array the values that the database lacks; its own are the newer ones. Returns
 * false if the array is malformed. */
bool state_import(struct db *db, const json_t *rows);
