/* settings.h - reads Railyard's configuration from railyard.conf and the environment.
 *
 * An unknown setting or a value of the wrong type is an error. See railyard.conf(5). */
#pragma once

#include <stdbool.h>

#include "common/error.h"

enum { SETTINGS_WIDEST_FANOUT = 100000, SECONDS_A_DAY = 86400 };

struct strlist;

struct ssh_settings {
    char *user;
    int port;
    int fanout;
    /* Seconds allowed for each phase of a connection, up to the start of the node program. */
    int connect_timeout;
    char *identity;    /* NULL: the usual files, then the agent */
    char *known_hosts; /* NULL: ~/.ssh/known_hosts */
    char *host_keys;   /* "accept-new" or "strict" */
    char *transport;   /* "auto" or "openssh" */
    /* Arguments for ssh from the command line, each as -oKEYWORD=VALUE, or NULL. */
    const struct strlist *options;
};

struct boot_settings {
    char *listen; /* comma-separated addresses; NULL: site.master */
    int port;
    bool trust_image_key;
};

struct dhcp_settings {
    char *file;    /* NULL: the DHCP server's default file */
    char *service; /* NULL: the distribution's unit, if "file" is the default */
    bool keep_dns;
};

struct power_settings {
    int timeout;            /* Seconds that a BMC may take to answer. */
    char *ipmi_workarounds; /* FreeIPMI's workaround flags, or NULL */
};

struct settings {
    char *state_dir;
    char *hosts_file;
    bool strict;
    bool take_over;
    int keep_days; /* days to keep run records, and old secrets in history */
    struct ssh_settings ssh;
    struct boot_settings boot;
    struct dhcp_settings dhcp;
    struct power_settings power;
};

/* Reads $RAILYARD_CONFIG, or /etc/railyard/railyard.conf. Only the latter may be missing, which
 * gives the defaults. Call settings_free() afterwards, even after a failure. */
int settings_load(struct settings *settings, struct error *err);
void settings_free(struct settings *settings);

/* Returns the home directory of the user running the command. The caller does not free it. */
const char *settings_home_dir(void);

/* Returns true if xCAT is installed on this host and take_over is not set. xCAT then still owns the
 * files that both programs would write. */
bool settings_xcat_is_active(const struct settings *settings);

extern const char settings_default_state_dir[];
