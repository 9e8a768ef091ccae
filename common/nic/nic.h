/* nic.h - what a node's NIC attributes ask for. Checking and applying both start here. */
#pragma once

#include "common/address.h"
#include "common/nic/network.h"
#include "common/nic/params.h"

enum nic_type {
    NIC_UNTYPED, /* the kernel decides */
    NIC_ETHERNET,
    NIC_INFINIBAND, /* Omni-Path too */
    NIC_BOND,
    NIC_VLAN,
    NIC_BRIDGE,
    NIC_OVS_BRIDGE,
    NIC_BMC, /* this one and the next are never configured */
    NIC_UNUSED,
};

enum nic_fault_kind {
    NIC_FAULT_VALUE,           /* a malformed value */
    NIC_FAULT_UNKNOWN_NETWORK, /* named but not defined, or not usable */
    NIC_FAULT_NO_NETWORK,      /* none is named, and none holds the address */
    NIC_FAULT_OUTSIDE_NETWORK,
    NIC_FAULT_RESERVED_ADDRESS, /* the network's own, or its broadcast address */
    NIC_FAULT_DUPLICATE,
    NIC_FAULT_STACK,
};

struct nic_fault {
    enum nic_fault_kind kind;
    char *text; /* cause and mend, without the names of the node and the NIC */
};

struct nic {
    char *name;
    enum nic_type type;
    struct {
        struct subnet *items;
        size_t count;
    } addresses;
    unsigned mtu; /* its own, else the lowest of its networks'; 0: not set */
    struct nic_params params;
    struct strlist lower; /* nicdevices; for a partition or a VLAN, else from the name */
    unsigned tag;         /* the VLAN id, or the P_Key with its membership bit; else 0 */
    char *custom_script;  /* or NULL */
    struct {
        struct nic_fault *items;
        size_t count;
    } faults; /* a NIC with any must be left as it is */
};

/* Sorted by name. All zero is empty. */
struct nics {
    struct nic *items;
    size_t count;
};

/* Whole columns with their expressions evaluated; any may be NULL. */
struct nic_attributes {
    const char *ips, *types, *networks, *extraparams, *devices, *customscripts;
};

/* Fails only if a column cannot be told apart into NICs; any other fault stays with its NIC. */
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

/* The last step of nics_resolve: fills in "lower" and "tag" from names such as ib0.8012, and
 * adds a fault to each NIC that cannot be built. */
void nic_stack_resolve(struct nics *nics);
