/* net_config.h - the links and items that Railyard answers for. A goal is a layout, and so is the
 * ledger: the goals that earlier runs reached. */
#pragma once

#include "postscripts/network/model/net_state.h"

/* The name of a NIC or of a subject. */
struct label {
    char text[80];
};

/* What of a link is Railyard's to set. What it lets go of returns to how it was before. */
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
    struct label owner; /* the subject: a member belongs to its bond or bridge */
    unsigned controls;
    bool described; /* the definition says how to make it */
    bool commanded; /* configbond's arguments do */
    bool made;      /* Railyard created it */
    bool install;   /* it is here because of -s */
    bool transient; /* not to come up at boot */

    /* What the port refused in this boot; "link" holds what it gave instead. */
    bool mode_refused;
    unsigned mtu_refused;

    /* Only in a goal. */
    bool mtu_is_asked; /* by the definition, and not merely the natural one */
    bool dropped;      /* it leaves the ledger */
    bool absent;       /* it is to be deleted */
};

enum origin {
    ORIGIN_FOREIGN, /* of others; in a goal only so that it comes back if a step takes it along */
    ORIGIN_NIC,
    ORIGIN_CARRIED, /* a route of others, kept when its link became a member or static */
    ORIGIN_ROUTES,  /* the routes table */
    ORIGIN_COUNT,
};

struct managed_object {
    struct net_object object;
    struct label owner;
    enum origin origin;
    bool absent; /* only in a goal: it is to be removed */
};

/* All zero is empty. */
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

/* Each replaces what the layout says of that item, except that "unwant" yields to "want". */
void net_config_add(struct net_config *config, const struct net_object *object, struct label owner,
                    enum origin origin);
void net_config_remove(struct net_config *config, const struct net_object *object,
                       struct label owner);

void net_config_copy(struct net_config *copy, const struct net_config *config);
void net_config_free(struct net_config *config);
