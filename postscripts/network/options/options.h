/* options.h - what a network built-in was asked to do: its arguments and xCAT's variables, read. */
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

/* What tells the built-ins apart. */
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

/* All zero is empty. */
struct net_options {
    unsigned scope;
    struct strlist only;   /* the NICs to configure; none: all in scope */
    bool install_nic;      /* -s */
    bool remove_undefined; /* -r */
    bool keep_routes;      /* "setroute add" */
    bool keeps_ip;         /* a bond over the install NIC gets the node's ip, if it has no other */
    bool restart_driver;
    bool no_persist;
    unsigned wait; /* seconds, for links */

    char *ips, *types, *networks_of_nics, *extraparams, *devices, *customscripts;
    struct strlist commanded; /* the bonds that configbond put into those */
    struct networks networks;
    struct pairs conflicts;
    struct {
        struct route_spec *items;
        size_t count;
    } routes;

    /* The two ends of the path to the management node; either may be unknown. */
    struct address here, master;
    struct address ip; /* the node's own, by its definition */
    struct address site_master;
    struct strlist name_servers;
    char *domain; /* or NULL */
};

/* Free *order after a failure too. */
int net_options_read(struct net_options *opts, struct script_ctx *ctx, struct net_scope net_scope,
                     struct error *err);
void net_options_free(struct net_options *opts);

/* A bond that configbond made stays defined for the other built-ins, until the node's attributes
 * give it members or call it unused. */
int net_options_recall_bonds(struct net_options *opts, const struct net_config *ledger,
                             struct error *err);

/* For the files of this folder. */
int net_options_read_arguments(struct net_options *opts, struct script_ctx *ctx, enum operands kind,
                               struct error *err);
int net_options_define_bond(struct net_options *opts, const char *bond,
                            const struct strlist *members, const struct strlist *options,
                            struct error *err);
