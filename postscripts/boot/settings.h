/* settings.h - finds the boot server's address in the kernel's arguments or the node's settings
 * file. See railyard-node(8). */
#pragma once

#include "common/wire/boot_notify.h"

struct node_settings {
    struct endpoint server; /* address.version is 0 if no server is configured. */
    bool diskless;          /* The node was booted with imgurl=. */
};

/* Returns true if setuppostbootscripts or prepare-image has set the node up to notify the
 * server. */
bool node_notifies_server(void);

/* Fills *settings. The "diskless" member is valid even after a failure. */
int node_settings_read(struct node_settings *settings, struct error *err);

/* Returns what follows "prefix" in the kernel's last argument that starts with it, or NULL. The
 * caller frees it. */
char *node_kernel_argument(const char *prefix);
