#include "engine/resolve/own_addresses.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"

int own_addresses_read(struct own_addresses *addresses, struct error *err)
{
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return error_errno(err, "cannot list this host's interfaces");
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        struct own_address *own;
        struct address mask;

        if (!each->ifa_addr || !each->ifa_netmask || each->ifa_addr->sa_family != AF_INET)
            continue;
        own = APPEND(addresses);
        own->subnet.address = address_from_socket(each->ifa_addr, NULL);
        mask = address_from_socket(each->ifa_netmask, NULL);
        for (size_t i = 0; i < 4; i++)
            own->subnet.prefix += (unsigned char)__builtin_popcount(mask.bytes[i]);
        snprintf(own->interface, sizeof(own->interface), "%.*s", (int)strcspn(each->ifa_name, ":"),
                 each->ifa_name);
    }
    freeifaddrs(all);
    return 0;
}
