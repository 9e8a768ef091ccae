/* nic.h - turns a node's NIC attributes (nicips, nictypes and so on) into a list of NICs.
 *
 * The checks on the management node and the network built-ins on the node both start from this
 * list, so they agree on what a definition means. */
#pragma once

#include "common/address.h"
#include "common/nic/network.h"
#include "common/nic/params.h"

enum nic_type {
    NIC_UNTYPED, /* the type is that of the device that the node has */
    NIC_ETHERNET,
    NIC_INFINIBAND, /* Omni-Path too */
    NIC_BOND,
    NIC_VLAN,
    NIC_BRIDGE,
    NIC_OVS_BRIDGE,
    NIC_BMC, /* this type and the next are never configured */
    NIC_UNUSED,
};

enum nic_fault_kind {
    NIC_FAULT_VALUE,           /* a malformed value */
    NIC_FAULT_UNKNOWN_NETWORK, /* the network is not defined, or is not valid */
    NIC_FAULT_NO_NETWORK,      /* no network is named, and none contains the address */
    NIC_FAULT_OUTSIDE_NETWORK,
    NIC_FAULT_RESERVED_ADDRESS, /* the network address or the broadcast address */
    NIC_FAULT_DUPLICATE,
    NIC_FAULT_STACK,
};

struct nic_fault {
    enum nic_fault_kind kind;
    char *text; /* the reason and the fix; the caller adds the names of the node and the NIC */
};

struct nic {
    char *name;
    enum nic_type type;
    struct {
        struct subnet *items;
        size_t count;
    } addresses;
    /* The network of its first address, or else the one that nicnetworks names; or NULL. */
    char *network;
    bool has_params; /* it has nicextraparams */
    unsigned mtu;    /* its own MTU, or else the lowest of its networks; 0 if none is set */
    struct nic_params params;
    /* The NICs below it, from nicdevices. A partition or a VLAN without nicdevices takes its parent
     * from its name. */
    struct strlist lower;
    unsigned tag;        /* the VLAN id, or the P_Key with its membership bit; otherwise 0 */
    char *custom_script; /* or NULL */
    struct {
        struct nic_fault *items;
        size_t count;
    } faults; /* errors in its definition; a NIC that has any must not be changed */
};

/* The NICs are sorted by name. A zeroed struct is an empty list. */
struct nics {
    struct nic *items;
    size_t count;
};

/* Each member is a whole column, with its expressions already evaluated, or NULL. */
struct nic_attributes {
    const char *ips, *types, *networks, *extraparams, *devices, *customscripts;
};

/* Builds the list of NICs. This fails only if a column cannot be split into NICs. Any other error
 * is recorded in the "faults" of the NIC concerned, so that the other NICs can still be
 * configured. */
int nics_resolve(const struct nic_attributes *attributes, const struct networks *networks,
                 struct nics *nics, struct error *err);

struct nic *nics_find(const struct nics *nics, const char *name);
void nics_free(struct nics *nics);

void nic_add_fault(struct nic *nic, enum nic_fault_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

int nic_type_parse(const char *text, enum nic_type *type, struct error *err);
const char *nic_type_name(enum nic_type type);

/* True for a bond or a bridge. */
bool nic_has_members(const struct nic *nic);

/* True if the NIC is a device to be created: a bond, a bridge, a VLAN or a partition. */
bool nic_is_virtual(const struct nic *nic);

/* The last step of nics_resolve(), in stack.c. It fills in "lower" and "tag" from names such as
 * ib0.8012, and adds a fault to each NIC that the kernel could not build. */
void nic_stack_resolve(struct nics *nics);
