/* subnet_query.h - asks the fabric about itself through one of the node's ports.
 *
 * It sends only two kinds of management datagram, and both only read: a path query to the subnet
 * administrator, which every host may make, and NodeInfo to the switch at the end of the cable. */
#pragma once

#include "common/wire/rail.h"
#include "postscripts/network/kernel/ports.h"

enum fabric_presence { PRESENCE_UNKNOWN, PRESENCE_NO, PRESENCE_YES };

/* The members are private. */
struct subnet_query {
    const struct port *port;
    int fd;
    unsigned pkey_index, serial;
    bool is_silent; /* the administrator has not answered, and is not asked again */
    uint32_t administrator_agent;
};

/* Opens the device of an active port. Call subnet_query_close() even after a failure. */
int subnet_query_open(struct subnet_query *query, const struct port *port, struct error *err);
void subnet_query_close(struct subnet_query *query);

/* Fills in the manager and the switch, as far as they answer. */
void subnet_query_view(struct subnet_query *query, struct fabric_view *view, unsigned *leaf_port);

/* Asks whether the port has a path to the port or switch with that GUID. */
enum fabric_presence subnet_query_presence(struct subnet_query *query, uint64_t guid);
