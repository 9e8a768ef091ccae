/* units.h - the text of the systemd units that Railyard installs on a node, and the paths that they
 * refer to. */
#pragma once

#include <stdbool.h>

#define NODE_PROGRAM "/usr/local/sbin/railyard-node"
#define NODE_SETTINGS "/etc/railyard/node.conf"
#define BOOT_UNIT "railyard-boot.service"

struct unit {
    const char *name, *text;
    bool enabled;
};

extern const struct unit node_units[]; /* ends with a NULL name */
