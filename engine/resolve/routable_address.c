#include "engine/resolve/routable_address.h"

#include <netdb.h>

static bool is_routable(const struct address *address)
{
    return address->version == 4 && address->bytes[0] != IN_LOOPBACKNET;
}

struct address routable_address_among(const struct lookup_result *found)
{
    for (size_t i = 0; i < found->count; i++)
        if (is_routable(&found->addresses[i]))
            return found->addresses[i];
    return (struct address){ 0 };
}

struct address routable_address(struct hosts_index *index, const char *name)
{
    struct addrinfo wanted = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM }, *found;
    struct address address = { 0 };
    struct lookup_result listed;

    if (index && hosts_index_find(index, name, &listed) && routable_address_among(&listed).version)
        return routable_address_among(&listed);
    if (getaddrinfo(name, NULL, &wanted, &found) != 0)
        return address;
    for (const struct addrinfo *each = found; each && !is_routable(&address); each = each->ai_next)
        address = address_from_socket(each->ai_addr, NULL);
    freeaddrinfo(found);
    return is_routable(&address) ? address : (struct address){ 0 };
}
