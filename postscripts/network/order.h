/* order.h - what a network built-in was asked to do: its arguments and xCAT's variables, read. */
#pragma once

#include "common/nic/nic.h"
#include "postscripts/network/model.h"
#include "postscripts/runner/run.h"

enum scope {
    SCOPE_INFINIBAND = 1 << 0,
    SCOPE_ETHERNET = 1 << 1, /* every NIC that is not InfiniBand */
    SCOPE_ROUTES = 1 << 2,
};

struct route_order {
    char *name;
    struct subnet to;
    struct address via;
    char *nic;   /* or NULL */
    char *fault; /* or NULL */
};

/* All zero is empty. */
struct order {
    unsigned scope;
    struct strlist only;   /* the NICs to configure; none: all in scope */
    bool install_nic;      /* -s */
    bool remove_undefined; /* -r */
    bool keep_routes;      /* "setroute add" */
    bool restart_driver;
    bool no_persist;
    unsigned wait; /* seconds, for links */

    char *ips, *types, *networks_of_nics, *extraparams, *devices, *customscripts;
    struct networks networks;
    struct pairs conflicts;
    struct {
        struct route_order *items;
        size_t count;
    } routes;

    /* The two ends of the path to the management node; either may be unknown. */
    struct address here, master;
    struct address ip; /* the node's own, by its definition */
};

/* Free *order after a failure too. */
int order_read(struct order *order, struct run *run, unsigned scope, struct error *err);
void order_free(struct order *order);
