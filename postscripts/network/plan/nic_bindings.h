/* nic_bindings.h - the defined NICs, matched with the node's devices. */
#pragma once

#include "postscripts/network/kernel/ports.h"
#include "postscripts/network/model/net_config.h"
#include "postscripts/network/options/options.h"
#include "postscripts/network/plan/mgmt_path.h"

/* All that planning may look at. */
struct plan_input {
    const struct net_options *opts;
    const struct net_state *net;
    const struct ports *ports;
    const struct net_config *ledger;
};

struct nic_binding {
    struct nic *nic;
    struct nic_binding *parent, *master; /* only between NICs without faults */
    struct ifname device;                /* empty if the node lacks it */
    enum link_kind kind;
    bool infiniband;
    bool needed;                   /* the definition asks something of it */
    bool selected;                 /* and this run is to see to it */
    bool install;                  /* the path to the management node ends at it */
    bool custom;                   /* this run is to start its niccustomscripts */
    bool mapped;                   /* its device was found by hardware order */
    struct nic_binding *waits_for; /* the NIC, perhaps itself, whose device is missing */
};

struct nic_bindings {
    struct nics nics;
    struct nic_binding *items; /* one for each NIC */
    size_t count;
    struct mgmt_path path;
};

/* No I/O. Free *wants after a failure too. */
int bindings_find(struct nic_bindings *bindings, const struct plan_input *input, struct error *err);
void bindings_free(struct nic_bindings *bindings);

struct nic_binding *bindings_named(const struct nic_bindings *bindings, const char *name);

/* Selected, free of faults, and with all its devices there. */
bool binding_is_ready(const struct nic_binding *binding);

/* The NIC at the top of its bonds and bridges: the subject that answers for it. */
const struct nic_binding *binding_top(const struct nic_binding *binding);

/* Whether it is made, rather than found. */
bool binding_is_virtual(const struct nic_binding *binding);

/* Whether Railyard made its device or will, rather than adopting one that others made. */
bool binding_is_ours(const struct nic_binding *binding, const struct plan_input *input);

/* Gives each NIC its device (match_devices.c). */
void bindings_match_devices(struct nic_bindings *bindings, const struct plan_input *input);
