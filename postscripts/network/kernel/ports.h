/* ports.h - the ports of the node's RDMA adapters: from libibverbs, or from sysfs for an adapter
 * whose provider is not linked in. */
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
    unsigned number; /* from 1 */
    unsigned card;   /* the same for the ports of one card, which may show as several adapters */
    bool ethernet;
    enum port_state state;
    double rate; /* Gb/s */
    uint64_t guid;
    struct ifname interface; /* its IPoIB link, if that is in this namespace */
};

/* In hardware order. All zero is empty. */
struct ports {
    struct port *items;
    size_t count;
    bool ipoib_loaded;
    bool undriven_adapter; /* there are no ports, yet the PCI bus has an adapter */
};

/* Replaces *ports. */
void ports_read(struct ports *ports, const struct net_state *net);
void ports_free(struct ports *ports);

/* The port under an IPoIB link or a partition, or NULL. */
const struct port *ports_under(const struct ports *ports, const struct link *link);

/* Asks the adapter. Full and limited membership both count. */
bool port_has_partition(const struct port *port, unsigned key);
