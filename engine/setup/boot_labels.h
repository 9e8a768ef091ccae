/* boot_labels.h - lets the web server and dnsmasq read the boot files under SELinux.
 *
 * No policy has a rule for /install, and none lets the web server read /tftpboot. Nor is there a
 * type for such files that both daemons may read under every policy, so Railyard adds a small
 * module. The loaded policy is asked first, and a site's own labels are left alone if they work. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

#define POLICY_MODULE "railyard"

struct served_dir {
    const char *path;
    const char *sample;  /* This is a file that is served, relative to "path". It need not exist. */
    bool is_for_dnsmasq; /* The web server always reads it, but dnsmasq only with this. */
};

enum boot_labels_state {
    BOOT_LABELS_RIGHT,  /* This is also the answer without SELinux. */
    BOOT_LABELS_STALE,  /* The policy's labels would do, but the directories have others. */
    BOOT_LABELS_DENIED, /* The policy would keep a daemon out. */
};

/* Returns an enum boot_labels_state, or -1. */
int boot_labels_observe(const struct served_dir *dir, struct error *err);

/* Installs the module for these directories, and fails unless the daemons may then read both. */
int boot_labels_install_module(const struct served_dir *tftpdir,
                               const struct served_dir *installdir, struct error *err);

/* Gives all that is in the directory the policy's labels, except on other file systems. */
int boot_labels_restore(const struct served_dir *dir, struct error *err);
