/* settings.h - where a booting node finds its server. See railyard-node(8). */
#pragma once

#include "common/wire/boot_notify.h"

struct node_settings {
    struct endpoint server; /* its address has no version if nothing names one */
    bool diskless;          /* it was booted with imgurl= */
};

/* Whether setuppostbootscripts or prepare-image has been here. */
bool node_notifies_server(void);

/* "diskless" is right after a failure too. */
int node_settings_read(struct node_settings *settings, struct error *err);
