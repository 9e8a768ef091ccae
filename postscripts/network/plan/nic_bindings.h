/* nic_bindings.h - binds each NIC of the definition to a device of the node, and decides which NICs
 * this run configures. */
#pragma once

#include "postscripts/network/kernel/ports.h"
#include "postscripts/network/model/net_config.h"
#include "postscripts/network/options/options.h"
#include "postscripts/network/plan/mgmt_path.h"

/* Everything that planning may look at. */
struct plan_input {
    const struct net_options *opts;
    const struct net_state *net;
    const struct ports *ports;
    const struct net_config *ledger;
};

struct nic_binding {
    struct nic *nic;
    struct nic_binding *parent, *master; /* set only between NICs that have no faults */
    struct ifname device;                /* empty if the node does not have the device */
    enum link_kind kind;
    bool infiniband;
    bool needed;   /* the definition needs it to be configured */
    bool selected; /* it is needed, and this run configures it */
    /* This run would configure it, but it has no address, and no other NIC needs it. */
    bool idle;
    bool install;                  /* it is the install NIC: the node is reached through it */
    bool custom;                   /* this run starts its niccustomscripts */
    bool mapped;                   /* its device was found by hardware order */
    struct nic_binding *waits_for; /* the NIC, perhaps itself, whose device is missing */
};

struct nic_bindings {
    struct nics nics;
    struct nic_binding *items; /* one for each NIC */
    size_t count;
    struct mgmt_path path;
};

/* Builds the bindings, without any I/O. The caller frees *bindings, even after a failure. */
int bindings_find(struct nic_bindings *bindings, const struct plan_input *input, struct error *err);
void bindings_free(struct nic_bindings *bindings);

struct nic_binding *bindings_named(const struct nic_bindings *bindings, const char *name);

/* True if the NIC is selected, has no faults, and all the devices that it needs exist. */
bool binding_is_ready(const struct nic_binding *binding);

/* Returns the topmost bond or bridge that the NIC belongs to, or the NIC itself. That is the
 * resource under which the NIC is reported and undone. */
const struct nic_binding *binding_top(const struct nic_binding *binding);

/* True if the NIC is a device to be created, such as a bond, and not a port to be found. */
bool binding_is_virtual(const struct nic_binding *binding);

/* True if Railyard created the device or is going to. False if it adopts one that others
 * created. */
bool binding_is_ours(const struct nic_binding *binding, const struct plan_input *input);

/* Finds or names the device of each NIC (match_devices.c). */
void bindings_match_devices(struct nic_bindings *bindings, const struct plan_input *input);
