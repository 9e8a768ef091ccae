/* update.h - gives the DHCP server a new file, once its own syntax test has passed it. */
#pragma once

#include "engine/boot/dhcp/model.h"
#include "engine/boot/file_txn.h"
#include "engine/settings.h"

struct dhcp_update {
    const struct settings *settings;
    const struct dhcp_server *server;
    const char *file;
    struct dhcp_hosts hosts; /* change them between "begin" and "plan" */
    struct strlist loaded;   /* the nodes that had an entry at first */
    bool is_set_up;          /* makedhcp has run */
    bool is_pending;         /* the server has not read the last file */
    char *digest;            /* of the file that was last written, or NULL */
    struct file_txn txn;
    char *advice; /* what is left for the administrator to do, or NULL */
};

#define DHCP_LOCK "dhcp.lock"
#define DHCP_TMP_LIST "dhcp.drafts" /* see batch.h */

/* Take DHCP_LOCK with file_lock_in before the database is opened, unless it is a preview. */
void dhcp_update_begin(struct dhcp_update *update, const struct settings *settings, struct db *db);

/* After a restore, the server's file may hold entries that the database does not know of. This
 * makes them again from the definitions, so that the next file keeps them. It fails if one cannot
 * be made, unless that node is among "leaving" (sorted), which may be NULL. */
int dhcp_update_adopt(struct dhcp_update *update, struct netboot_config *config,
                      const struct strlist *leaving, struct error *err);

/* Close the database after this. */
int dhcp_update_plan(struct dhcp_update *update, struct netboot_config *config, struct error *err);

/* Nothing that a server reads is changed yet. */
int dhcp_update_stage(struct dhcp_update *update, struct error *err);

/* Restarts the server only if it has not read that file yet, or with "restart". */
int dhcp_update_publish(struct dhcp_update *update, bool restart, struct error *err);

void dhcp_update_free(struct dhcp_update *update);
