/* update.h - gives the DHCP server a new file, once its own syntax test has passed it. */
#pragma once

#include "engine/boot/batch.h"
#include "engine/boot/dhcp/model.h"
#include "engine/settings.h"

struct dhcp_update {
    const struct settings *settings;
    const struct dhcp_server *server;
    const char *file;
    struct dhcp_hosts hosts; /* change them between "begin" and "plan" */
    struct batch batch;
    char *advice; /* what is left for the administrator to do, or NULL */
};

/* Hold batch_lock from here on, unless it is a preview. Free it after a failure too. */
int dhcp_update_begin(struct dhcp_update *update, const struct settings *settings,
                      struct error *err);

/* The last step that needs the database. */
int dhcp_update_plan(struct dhcp_update *update, struct boot_site *site, struct error *err);

/* Nothing that a server reads is changed yet. */
int dhcp_update_stage(struct dhcp_update *update, struct error *err);

/* Restarts the server only if it has not read that file yet, or with "restart". */
int dhcp_update_publish(struct dhcp_update *update, bool restart, struct error *err);

void dhcp_update_free(struct dhcp_update *update);
