/* update.h - replaces the DHCP server's configuration file and restarts the server.
 *
 * Call the functions in the order in which they are declared. The new file is installed only after
 * the server's own syntax test has accepted it. */
#pragma once

#include "engine/boot/dhcp/model.h"
#include "engine/boot/file_txn.h"
#include "engine/settings.h"

struct dhcp_update {
    const struct settings *settings;
    const struct dhcp_server *server;
    const char *file;
    struct dhcp_hosts hosts; /* the caller edits these between "begin" and "plan" */
    struct strlist loaded;   /* the nodes that had an entry at the start */
    bool is_set_up;          /* makedhcp has been run before */
    bool is_pending;         /* the server has not been restarted since the last write */
    bool leaves_out_entries; /* as in struct dhcp_model */
    char *digest;            /* the digest of the file last written, or NULL */
    struct file_txn txn;
    char *advice; /* what is left for the administrator to do, or NULL */
};

#define DHCP_LOCK "dhcp.lock"
#define DHCP_TMP_LIST "dhcp.drafts" /* the list of temporary files; see file_txn.h */

/* Initializes *update and loads the saved entries. Unless this is a dry run, the caller must take
 * DHCP_LOCK with file_lock_in() before opening the database. */
void dhcp_update_begin(struct dhcp_update *update, const struct settings *settings, struct db *db);

/* Rebuilds, from the definitions, the entries that are in the server's file but not in the
 * database, so that the next file keeps them. This happens after a restore. Fails if such an entry
 * cannot be built, unless its node is in "leaving", which is sorted and may be NULL. */
int dhcp_update_adopt(struct dhcp_update *update, struct netboot_config *config,
                      const struct strlist *leaving, struct error *err);

/* Generates the new file in update->txn. Close the database after this call. */
int dhcp_update_plan(struct dhcp_update *update, struct netboot_config *config, struct error *err);

/* Returns true if the file is one of several that the distribution's dnsmasq reads. */
bool dhcp_update_is_part_of_dnsmasq(const struct dhcp_update *update);

/* Writes the new file under a temporary name and runs the syntax test on it. Nothing that the
 * server reads is changed yet. */
int dhcp_update_stage(struct dhcp_update *update, struct error *err);

/* Saves the entries and installs the file. Restarts the server if it has not loaded this file yet,
 * or if "restart" is set. If the server's unit is unknown, sets update->advice instead. */
int dhcp_update_publish(struct dhcp_update *update, bool restart, struct error *err);

void dhcp_update_free(struct dhcp_update *update);

/* Sets *unit to the server's systemd unit, or to NULL if it is unknown. The distribution's unit
 * reads only the default file, so for any other file dhcp.service must name the unit. */
int dhcp_find_unit(const struct settings *settings, const struct dhcp_server *server,
                   const char **unit, struct error *err);
