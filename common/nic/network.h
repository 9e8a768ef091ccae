/* network.h - the rows of xCAT's networks table, as far as NICs need them. */
#pragma once

#include "common/address.h"

struct network {
    char *name;
    struct subnet subnet;   /* masked */
    unsigned mtu;           /* 0: not set */
    struct address gateway; /* only the node program fills it in */
    char *fault;            /* why the row cannot be used, or NULL */
    size_t duplicate;       /* the place of the next one with the same subnet, or 0 */
};

/* All zero is empty. */
struct networks {
    struct network *items;
    size_t count;
    struct network_key *by_name, *by_subnet;
    bool has_prefix[129];
};

/* Any value may be NULL. A bad row is kept with its fault, which only its users then see. */
void networks_add(struct networks *networks, const char *name, const char *net, const char *mask,
                  const char *mtu);

const struct network *networks_find(const struct networks *networks, const char *name);

/* The smallest network that holds the address, or NULL. A default route's 0/0 holds none. */
const struct network *networks_containing(const struct networks *networks,
                                          const struct address *address);

/* The next such network after "last", from small to large; the first if that is NULL. */
const struct network *networks_next_containing(const struct networks *networks,
                                               const struct address *address,
                                               const struct network *last);

/* "network" or "broadcast" if no host may have that address of the network; else NULL. */
const char *network_reserved_role(const struct network *network, const struct address *address);

void networks_free(struct networks *networks);

int mtu_parse(const char *text, unsigned *mtu, struct error *err);
