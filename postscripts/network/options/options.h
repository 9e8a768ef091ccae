/* options.h - reads what a network built-in is asked to do, from its arguments and from xCAT's
 * environment variables. */
#pragma once

#include "common/nic/nic.h"
#include "postscripts/network/model/net_config.h"
#include "postscripts/runner/context.h"

enum scope {
    SCOPE_INFINIBAND = 1 << 0,
    SCOPE_ETHERNET = 1 << 1, /* every NIC that is not InfiniBand */
    SCOPE_ROUTES = 1 << 2,
};

enum operands { OPERANDS_NONE, OPERANDS_NICS, OPERANDS_BOND, OPERANDS_ROUTE_ACTION };

/* All network built-ins run the same stages. They differ only in what they configure (a mask of
 * SCOPE_*) and in the operands that they take. */
struct net_scope {
    unsigned scope;
    enum operands operands;
};

struct route_spec {
    char *name;
    struct subnet to;
    struct address via;
    char *nic;   /* or NULL */
    char *fault; /* or NULL */
};

/* A zeroed struct is empty. */
struct net_options {
    unsigned scope;
    struct strlist only;   /* the NICs to configure; if empty, all that are in scope */
    bool install_nic;      /* -s */
    bool remove_undefined; /* -r */
    bool keep_routes;      /* "setroute add" */
    bool keeps_ip;         /* a bond over the install NIC gets the node's ip if it has no address */
    /* "routes" has all that Railyard is to keep, only some to set, or some to remove. */
    enum { ROUTES_ALL, ROUTES_ONLY, ROUTES_REMOVE } route_action;
    bool restart_driver;
    bool no_persist;
    unsigned wait; /* how many seconds to wait for links */

    char *ips, *types, *networks_of_nics, *extraparams, *devices, *customscripts;
    struct strlist commanded; /* the bonds that configbond has added to those columns */
    struct networks networks;
    struct pairs conflicts;
    struct {
        struct route_spec *items;
        size_t count;
    } routes;

    /* The node's and the management node's addresses on the path between them. Either may be
     * unknown. */
    struct address here, master;
    struct address ip; /* the node's "ip" attribute */
    struct address site_master;
    struct strlist name_servers;
    char *domain; /* or NULL */
};

/* The caller frees *opts, even after a failure. */
int net_options_read(struct net_options *opts, struct script_ctx *ctx, struct net_scope net_scope,
                     struct error *err);
void net_options_free(struct net_options *opts);

/* Adds the bonds that an earlier configbond created to the definition, so that the other built-ins
 * do not remove them. That ends once the node's attributes give such a bond members or mark it as
 * unused. */
int net_options_recall_bonds(struct net_options *opts, const struct net_config *ledger,
                             struct error *err);

/* These two are in arguments.c, and are meant for the files of this directory. */
int net_options_read_arguments(struct net_options *opts, struct script_ctx *ctx, enum operands kind,
                               struct error *err);
int net_options_define_bond(struct net_options *opts, const char *bond,
                            const struct strlist *members, const struct strlist *options,
                            struct error *err);
