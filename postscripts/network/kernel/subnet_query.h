/* subnet_query.h - asks the fabric about itself through one of the node's ports.
 *
 * It sends only two kinds of management datagram, and both only read: a path query to the subnet
 * administrator, which every host may make, and NodeInfo to the switch at the end of the cable. */
#pragma once

#include "common/wire/rail.h"
#include "postscripts/network/kernel/ports.h"

enum fabric_presence {
    PRESENCE_UNKNOWN, /* the administrator has given no answer */
    PRESENCE_HIDDEN,  /* there is no path, but a partition may be the reason */
    PRESENCE_NO,
    PRESENCE_YES,
};

/* The members are private. */
struct subnet_query {
    const struct port *port;
    int fd;
    unsigned pkey_index, service_level, serial;
    bool is_limited; /* the port is no full member of the default partition */
    bool needs_global_route;
    double patience; /* how many more seconds the administrator may take */
    uint32_t administrator_agent;
    bool has_asked_manager, has_asked_switch;
    uint64_t manager, leaf;
    unsigned leaf_port;
};

/* Opens the device of an active port. Call subnet_query_close() even after a failure. */
int subnet_query_open(struct subnet_query *query, const struct port *port, struct error *err);
void subnet_query_close(struct subnet_query *query);

/* These return the GUID of the master subnet manager and of the switch at the end of the cable, or
 * 0 if there is no answer. Each asks only once. */
uint64_t subnet_query_manager(struct subnet_query *query);
uint64_t subnet_query_switch(struct subnet_query *query, unsigned *leaf_port);

/* Asks whether the port has a path to the port or switch with that GUID. An administrator that has
 * once been silent or busy, or has taken some seconds in all, is not asked again. */
enum fabric_presence subnet_query_presence(struct subnet_query *query, uint64_t guid);
