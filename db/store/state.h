/* state.h - stores what Railyard has learnt or generated, as opposed to what users define. Each
 * entry is a JSON value under a name.
 *
 * The state is kept in railyard.db. A node's state is therefore renamed and removed with the node,
 * restored when a removal is undone, and included in a dump. Setting state makes no entry in
 * history. */
#pragma once

#include "common/json.h"
#include "db/store/db.h"

enum state_kind {
    STATE_BOOTS,         /* by node: what the boot server knows of its boots */
    STATE_DHCP,          /* by node: its entries in the DHCP server's file */
    STATE_APPROVALS,     /* by node: an approval that no boot has used yet; not part of a dump */
    STATE_TPMS,          /* by node: the endorsement key of its enrolled TPM */
    STATE_HOST_KEYS,     /* by node: the SSH host keys that it gets at each diskless boot */
    STATE_PROOFS,        /* by node: how its latest diskless boot was proven */
    STATE_BMCS,          /* by node: its BMC's pinned key, cipher suite and last login */
    STATE_FABRIC_FAULTS, /* by node: what the latest sweeps of the fabrics found wrong with it */
    STATE_RAILS,         /* by node: the ports and fabrics of its rails */
    STATE_HARDWARE,      /* by node: the hardware that it last reported */
    STATE_IMAGE_KEYS,    /* by "TYPE BASE64 ROOT": whether that image still has that host key */
    STATE_FABRICS, /* the cabling that sweeps have seen, and the faults that belong to no node */
    STATE_SITE,    /* by one of the STATE_SITE_ names below */
};

/* A value of STATE_PROOFS has this key once the node's TPM and host keys have been revoked. A
 * restore then brings back neither. */
#define STATE_REVOKED_KEYS "revoked_keys"

#define STATE_SITE_DHCP "dhcp"               /* set once makedhcp has run */
#define STATE_SITE_DNS "dns"                 /* set once makedns has run */
#define STATE_SITE_HOSTS "hosts"             /* set once makehosts has run */
#define STATE_SITE_RAIL_SAMPLE "rail_sample" /* see engine/rails/rail_tracker.h */

/* Returns true for the tables of enrolled TPMs and of host keys. History shows when a row leaves
 * them. */
struct table;
bool table_holds_identity(const struct table *table);

bool state_has(struct db *db, enum state_kind kind, const char *name);

/* Returns the value, or NULL if there is none. The caller releases it. */
json_t *state_get(struct db *db, enum state_kind kind, const char *name);

/* Is like state_get(), but quicker, since it leaves members out as json_load_members() does. */
json_t *state_get_members(struct db *db, enum state_kind kind, const char *name,
                          const char *const *keys);

/* Sets the value, or removes it if "value" is NULL. Nothing is stored for a node that is not
 * defined. */
void state_set(struct db *db, enum state_kind kind, const char *name, const json_t *value);

/* Appends the names that have a value, sorted. */
void state_names(struct db *db, enum state_kind kind, struct strlist *names);

/* Appends [TABLE, NAME, VALUE] to the array for each value, for a dump. */
void state_export(struct db *db, json_t *rows);

/* Imports an array from state_export(). Values that the database already has are kept, because they
 * are newer. Returns false if the array is malformed. */
bool state_import(struct db *db, const json_t *rows);
