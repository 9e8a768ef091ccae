/* backend.h - a program that configures the node's network at boot. One file each. */
#pragma once

#include "postscripts/network/persist/config_edits.h"
#include "postscripts/network/persist/profiles.h"

#define WRITTEN_BY_RAILYARD                                                                        \
    "# Written by Railyard from the node's definition. The next run undoes any change here.\n"

#define OWN_PROFILE_PREFIX "railyard-"

struct backend_input {
    const struct profiles *profiles;
    const struct net_config *old_ledger; /* as the run found it */
    const struct net_state *net;
    const struct strlist *name_servers; /* addresses */
    const char *domain;                 /* or NULL */
    double deadline;
    bool undoing;
};

struct net_backend {
    const char *name;

    /* Whether it is the one to keep these profiles. */
    bool (*is_in_charge)(const struct backend_input *input);

    /* Changes nothing. It leaves each link with one owner. */
    int (*plan_edits)(const struct backend_input *input, struct config_edits *edits,
                      struct error *err);

    /* Has it take in the edits of these links, with no bounce where the live state matches. */
    int (*activate)(const struct backend_input *input, const struct strlist *links,
                    struct error *err);
    bool touches_links; /* when it does so */

    bool sets_tunables; /* its own files do; the others need sysctl.d */
};

extern const struct net_backend backend_netplan, backend_networkmanager, backend_networkd,
    backend_ifupdown;
