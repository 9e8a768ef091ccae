/* ports.h - lists the node's ports that are InfiniBand or could be set to it, and their states. It
 * asks libibverbs, or reads sysfs for an adapter whose provider is not linked into this program. */
#pragma once

#include "postscripts/network/model/net_state.h"

enum port_state {
    PORT_NO_CABLE,
    PORT_DISABLED,
    PORT_NO_MANAGER, /* the link is trained, but no subnet manager has made it active */
    PORT_ACTIVE,
};

struct port {
    char adapter[64];
    unsigned number; /* counted from 1 */
    unsigned card;   /* equal for all ports of one card, even if it appears as several adapters */
    bool ethernet;
    enum port_state state;
    double rate; /* Gb/s */
    uint64_t guid;
    struct ifname interface; /* its IPoIB link, if that is in this namespace */
    char kernel_name[16];    /* what the adapter was called before udev renamed it, or "" */
    unsigned lanes;
    char speed[8]; /* of one lane, such as "EDR" */
    unsigned lid, manager_lid;
    uint64_t prefix; /* of the subnet */
};

/* The ports are in the order of the hardware's buses. A zeroed struct is an empty list. */
struct ports {
    struct port *items;
    size_t count;
    bool ipoib_loaded;
};

/* Replaces *ports with the ports that the node has now. */
void ports_read(struct ports *ports, const struct net_state *net);
void ports_free(struct ports *ports);

/* Returns a port by the present name of its adapter or else by the kernel's, or NULL. */
const struct port *ports_named(const struct ports *ports, const char *adapter, unsigned number);

/* Returns the port below an IPoIB link or a partition, or NULL. */
const struct port *ports_under(const struct ports *ports, const struct link *link);

/* True if the port's P_Key table has the partition, as a full or a limited member. */
bool port_has_partition(const struct port *port, unsigned key);
