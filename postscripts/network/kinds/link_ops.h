/* link_ops.h - one table of operations for each kind of link, such as a VLAN or a bond.
 *
 * A table says how the kernel describes and creates the kind, how the kind behaves, and how each
 * network manager's configuration spells it. The planner and the backends consult the table, so
 * they need not know the kinds by name.
 *
 * To add a kind, give it a constant in "enum link_kind", a file in this directory (vlan.c is a
 * short one) and a row in link_ops.c. Its word in nictypes and the checks of its definition belong
 * in common/nic, because the management node needs them too.
 *
 * Any member but "name" may be left out, unless its comment says otherwise. */
#pragma once

#include "common/buffer.h"
#include "common/nic/nic.h"
#include "common/pairs.h"
#include "postscripts/network/model/net_state.h"

struct nl_msg;
struct nlattr;

/* What the kernel reports about a link, as far as it tells the kinds apart. */
struct link_identity {
    const char *kernel_name; /* IFLA_INFO_KIND; "" for a physical Ethernet port */
    unsigned short hardware; /* ARPHRD_ETHER, for example */
    bool has_parent;
};

/* netplan refers to a link by the id of its definition, which need not be the link's name. An id
 * is "" if there is no such link. */
struct netplan_ids {
    const char *parent, *primary;
};

struct link_ops {
    const char *name; /* It is shown in steps and stored in the ledger, so it must never change. */

    bool is_port;           /* It is a port of an adapter, with no link below it. */
    bool is_ipoib;          /* It is in datagram mode or in connected mode. */
    bool is_virtual;        /* Railyard can create and delete it. */
    enum nic_type nic_type; /* For a virtual kind, the value of nictypes that asks for it. */

    /* How the kernel makes it behave. */
    bool has_members;       /* Other links can have it as their master. */
    bool governs_members;   /* Members get its MTU, must be down to join, and go down on leaving. */
    bool bounded_by_parent; /* Its MTU cannot exceed its parent's, and is lowered along with it. */
    enum ipoib_mode initial_mode; /* The mode of a link that has just been created. */
    unsigned initial_mtu;         /* Its MTU; 0 means the parent's, or else Ethernet's. */

    /* Names a new link. Without this, the link gets the name of its NIC. */
    struct ifname (*choose_name)(struct ifname parent, unsigned tag);

    /* True if two links of this kind, with the same parent and tag, differ in a setting that can
     * be changed only by deleting the link and creating it again. */
    bool (*must_recreate)(const struct link *now, const struct link *wanted);

    struct {
        const char *name; /* IFLA_INFO_KIND; required for a virtual kind. */
        /* True if a link is of this kind. Without this, the name alone decides. */
        bool (*matches)(const struct link_identity *identity);
        /* Fills in the link from its IFLA_INFO_DATA, which may be NULL. */
        void (*read)(struct link *link, const struct nlattr *data);
        /* Puts the IFLA_INFO_DATA attributes into the request that creates the link. */
        void (*put_new)(struct nl_msg *request, const struct link *link);
        /* Set both if the driver must be loaded with an option before a link is created. */
        const char *module, *module_option;
    } kernel;

    /* Appends the arguments that follow "ip link add name NAME", for ifupdown's stanzas and udev's
     * rules. Required for a virtual kind. */
    void (*add_ip_arguments)(struct buffer *text, const struct link *link);

    struct {
        /* Appends to the .netdev file, after its Kind= line. Without this there is no such file. */
        void (*add_netdev)(struct buffer *text, const struct link *link);
        const char *parent_key; /* The key with which the parent's .network file names the link. */
        const char *member_key; /* The key with which a member's .network file names it. */
    } networkd;

    struct {
        const char *section; /* The section that defines such links. The default is Ethernet's. */
        /* Appends the keys that make netplan create the link. */
        void (*add_keys)(struct buffer *text, const struct link *link, struct netplan_ids ids);
    } netplan;

    struct {
        const char *type; /* connection.type */
        /* Sets the properties that make NetworkManager create the link. */
        void (*set_properties)(struct pairs *wanted, const struct link *link);
        /* The names of those properties. The first has a value in every profile of this kind, and
         * in no other. */
        const char *properties[2];
    } networkmanager;
};

extern const struct link_ops other_ops, ethernet_ops, ipoib_ops, partition_ops, bond_ops, vlan_ops,
    bridge_ops;

const struct link_ops *link_ops(enum link_kind kind) NEVER_NULL;

/* Returns LINK_OTHER if no kind matches. */
enum link_kind link_kind_identify(const struct link_identity *identity);

/* Finds a kind by its name in the ledger. Returns false if there is none, or if "name" is NULL. */
bool link_kind_parse(const char *name, enum link_kind *kind);

/* Returns the kind of link to create for a virtual NIC of this type. */
enum link_kind link_kind_for_nic(enum nic_type type);

/* Puts one option of a bond into a request that creates or changes the bond. */
void bond_put_option(struct nl_msg *request, const struct link *bond, enum bond_option option);
