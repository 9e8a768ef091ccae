/* ports.h - lists the ports of the node's RDMA adapters, and their states. It asks libibverbs, or
 * reads sysfs for an adapter whose provider is not linked into this program. */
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
};

/* The ports are in the order of the hardware's buses. A zeroed struct is an empty list. */
struct ports {
    struct port *items;
    size_t count;
    bool ipoib_loaded;
    bool undriven_adapter; /* the PCI bus has an adapter, but no driver provides a port */
};

/* Replaces *ports with the ports that the node has now. */
void ports_read(struct ports *ports, const struct net_state *net);
void ports_free(struct ports *ports);

/* Returns the port below an IPoIB link or a partition, or NULL. */
const struct port *ports_under(const struct ports *ports, const struct link *link);

/* True if the port's P_Key table has the partition, as a full or a limited member. */
bool port_has_partition(const struct port *port, unsigned key);
