/* site_defaults.h - adds the definitions that a new cluster needs. Whatever the site has defined
 * already is kept. */
#pragma once

#include "engine/boot/netboot_config.h"

struct site_request {
    struct strlist interfaces; /* if empty, those of the last time, or that of site.master */
    const char *domain;        /* or NULL */
};

/* Makes the changes on the handle, without committing them: site.master, site.domain, a network for
 * each interface, xcatdefaults, and the state of init_state.h. Appends the name of each thing that
 * it defines to *defined. */
int site_defaults_add(struct db *db, const struct site_request *request, struct strlist *defined,
                      struct error *err);
