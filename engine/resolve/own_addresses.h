/* own_addresses.h - this host's IPv4 addresses, from which the one that faces a node is chosen. */
#pragma once

#include "common/address.h"

/* A zeroed struct is an empty list. The caller frees "items". */
struct own_addresses {
    struct own_address {
        struct subnet subnet;
        char interface[16];
    } * items;
    size_t count;
};

/* Appends the addresses in the kernel's order. */
int own_addresses_read(struct own_addresses *addresses, struct error *err);
