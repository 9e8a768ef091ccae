/* settings.h - railyard.conf, and the folders that Railyard works in. See railyard.conf(5). */
#pragma once

#include <stdbool.h>

#include "common/error.h"

enum { SETTINGS_WIDEST_FANOUT = 100000, SECONDS_A_DAY = 86400 };

struct ssh_settings {
    char *user;
    int port;
    int fanout;
    int connect_timeout; /* seconds for each phase up to the start of the node program */
    char *identity;      /* NULL: the usual files, then the agent */
    char *known_hosts;   /* NULL: ~/.ssh/known_hosts */
    char *host_keys;     /* "accept-new" or "strict" */
};

struct boot_settings {
    char *listen; /* addresses, parted by commas; NULL: site.master */
    int port;
    bool trust_image_key;
};

struct dhcp_settings {
    char *file;    /* NULL: the server's usual one */
    char *service; /* NULL: the distribution's unit, if the file is the usual one */
    bool keep_dns;
};

struct settings {
    char *state_dir;
    char *hosts_file;
    bool strict;
    bool take_over;
    int keep_days; /* of run records, and of old secrets in history */
    struct ssh_settings ssh;
    struct boot_settings boot;
    struct dhcp_settings dhcp;
};

/* A missing default file gives the defaults. Free *settings after a failure too. */
int settings_load(struct settings *settings, struct error *err);
void settings_free(struct settings *settings);

/* The home directory of the user who runs the command, where SSH keeps its files. */
const char *settings_home_dir(void);

/* Whether xCAT is installed here and still owns the files that both would write. */
bool settings_xcat_is_active(const struct settings *settings);

extern const char settings_default_state_dir[];
