/* network.h - the rows of xCAT's networks table, with the columns that NICs need. A network can be
 * found by its name, or by an address in it. */
#pragma once

#include "common/address.h"

struct network {
    char *name;
    struct subnet subnet;   /* with the host bits cleared */
    unsigned mtu;           /* 0: not set */
    struct address gateway; /* only the node program fills it in */
    char *fault;            /* why the row cannot be used, or NULL */
    size_t duplicate;       /* the index of the next network with the same subnet, or 0 */
};

/* A zeroed struct is an empty list. */
struct networks {
    struct network *items;
    size_t count;
    struct network_key *by_name, *by_subnet;
    bool has_prefix[129];
};

/* Adds a row; any of its values may be NULL. A row that is not valid is kept with the reason in
 * "fault", so that only the NICs that use it fail. */
void networks_add(struct networks *networks, const char *name, const char *net, const char *mask,
                  const char *mtu);

const struct network *networks_find(const struct networks *networks, const char *name);

/* Returns the smallest network that contains the address, or NULL. The network 0/0 of a default
 * route never matches. */
const struct network *networks_containing(const struct networks *networks,
                                          const struct address *address);

/* Steps through all networks that contain the address, from the smallest to the largest. Pass NULL
 * as "last" to get the first. */
const struct network *networks_next_containing(const struct networks *networks,
                                               const struct address *address,
                                               const struct network *last);

/* Returns "network" or "broadcast" if the address is reserved for that purpose in the network, and
 * NULL if a host may have it. */
const char *network_reserved_role(const struct network *network, const struct address *address);

void networks_free(struct networks *networks);

int mtu_parse(const char *text, unsigned *mtu, struct error *err);
