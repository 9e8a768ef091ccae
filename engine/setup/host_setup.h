/* host_setup.h - the part of "railyard init" that lies outside the database: root's key, the boot
 * loaders, and the daemons.
 *
 * Each step first looks at what is there, and does only what is missing. A run that was interrupted
 * is therefore completed by the next. */
#pragma once

#include "engine/boot/dhcp/update.h"
#include "engine/setup/boot_services.h"

struct host_setup {
    struct boot_services services;
    struct dhcp_update dhcp;
    struct file_txn files;
    bool dry_run;
    bool is_first;                 /* init has not run before */
    void (*say)(const char *line); /* is told each step that was, or would be, taken */
    size_t steps;
};

/* Plans the files from the definitions, and adds to *obstacles all that would keep the daemons from
 * starting. Hold DHCP_LOCK unless this is a dry run, and close the database after this call. Call
 * host_setup_free() at the end, even after a failure. */
int host_setup_plan(struct host_setup *setup, struct db *db, const struct settings *settings,
                    struct check_issues *obstacles, struct error *err);

/* Takes the steps. It returns when the daemons that it has started answer, or have had their time
 * to; boot_services_test() then tells which. */
int host_setup_apply(struct host_setup *setup, struct error *err);

void host_setup_free(struct host_setup *setup);
