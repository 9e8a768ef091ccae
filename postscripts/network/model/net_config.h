/* net_config.h - the links, addresses, rules and routes that Railyard manages.
 *
 * A run's desired state is a net_config. So is the ledger, which accumulates the desired states
 * that earlier runs reached. */
#pragma once

#include "postscripts/network/model/net_state.h"

/* The name of a NIC or of a resource. A resource is the unit that succeeds, fails and is undone as
 * a whole. */
struct label {
    char text[80];
};

/* The settings of a link that Railyard controls. When it stops controlling one, the setting returns
 * to the value that it had before. */
enum control {
    CONTROL_MTU = 1 << 0,
    CONTROL_MODE = 1 << 1,
    CONTROL_MASTER = 1 << 2,
    CONTROL_TUNABLES = 1 << 3,
};

struct managed_link {
    struct link link;   /* as it should be; bond.given has the options that Railyard sets */
    struct link before; /* its MTU, mode, state and tunables before Railyard set them */
    struct label nic;   /* its name in the definition */
    struct label owner; /* its resource; a member belongs to its bond or bridge */
    unsigned controls;
    bool described; /* the definition says how to create it */
    bool commanded; /* configbond's arguments define it, not the node's attributes */
    bool made;      /* Railyard created it */
    bool install;   /* it is managed only because of -s */
    bool transient; /* it must not come up at boot */

    /* The settings that the port refused during this boot. "link" holds the values that it has
     * instead. */
    bool mode_refused;
    unsigned mtu_refused;

    /* These are used only in a desired state, and are not stored in the ledger. */
    bool mtu_is_asked; /* the definition sets the MTU; it is not just the default */
    bool dropped;      /* it is no longer managed, and leaves the ledger */
    bool absent;       /* it is to be deleted */
};

enum origin {
    /* Unmanaged. It is in the desired state only so that it is restored if a step removes it as a
     * side effect. */
    ORIGIN_FOREIGN,
    ORIGIN_NIC,
    /* An unmanaged route that Railyard took over when its link became a member or got a static
     * address. */
    ORIGIN_CARRIED,
    ORIGIN_ROUTES, /* from xCAT's routes table */
    ORIGIN_COUNT,
};

struct managed_object {
    struct net_object object;
    struct label owner;
    enum origin origin;
    bool absent; /* it is to be removed; used only in a desired state */
};

/* A zeroed struct is empty. */
struct net_config {
    struct {
        struct managed_link *items;
        size_t count;
    } links;
    struct {
        struct managed_object *items;
        size_t count;
    } objects;
};

struct label label_of(const char *text);

struct managed_link *net_config_link(const struct net_config *config, struct ifname name);
struct managed_object *net_config_object(const struct net_config *config,
                                         const struct net_object *like);

/* These record that an object must be present, or absent. Each replaces the earlier entry for the
 * object, except that net_config_remove() has no effect on one that Railyard itself wants
 * present. */
void net_config_add(struct net_config *config, const struct net_object *object, struct label owner,
                    enum origin origin);
void net_config_remove(struct net_config *config, const struct net_object *object,
                       struct label owner);

void net_config_copy(struct net_config *copy, const struct net_config *config);
void net_config_free(struct net_config *config);
