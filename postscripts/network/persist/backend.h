/* backend.h - the interface to a network manager, the program that configures the node's network at
 * boot. Each supported manager has a file that implements it, and a row in persist.c. */
#pragma once

#include "postscripts/network/kernel/netlink.h"
#include "postscripts/network/persist/config_edits.h"
#include "postscripts/network/persist/profiles.h"

#define WRITTEN_BY_RAILYARD                                                                        \
    "# Written by Railyard from the node's definition. The next run undoes any change here.\n"

#define OWN_PROFILE_PREFIX "railyard-"

struct backend_input {
    const struct profiles *profiles;
    const struct net_config *old_ledger; /* the ledger as it was before this run */
    const struct net_state *net;
    struct netlink *netlink;
    const struct strlist *name_servers; /* addresses */
    const char *domain;                 /* or NULL */
    double deadline;
    bool undoing;
};

struct net_backend {
    const char *name;

    /* True if this is the manager that should store these profiles on this node. */
    bool (*is_in_charge)(const struct backend_input *input);

    /* Lists the edits that would make the manager's configuration match the profiles, and changes
     * nothing. After the edits, each link has only one configuration that applies to it. */
    int (*plan_edits)(const struct backend_input *input, struct config_edits *edits,
                      struct error *err);

    /* Makes the manager load the edits of these links. A link whose running state already matches
     * must not go down. */
    int (*activate)(const struct backend_input *input, const struct strlist *links,
                    struct error *err);
    bool touches_links; /* "activate" may change the running links */

    bool sets_tunables; /* its own files set the tunables; otherwise a file in sysctl.d does */
};

extern const struct net_backend backend_netplan, backend_networkmanager, backend_networkd,
    backend_ifupdown;
