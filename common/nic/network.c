#include "common/nic/network.h"

#include "common/text.h"

int mtu_parse(const char *text, unsigned *mtu, struct error *err)
{
    unsigned long number;

    if (!text_to_number(text, 68, 65536, &number))
        return error_set(err, ERR_INPUT, "'%.100s' is not an MTU: expected 68 to 65536", text);
    *mtu = (unsigned)number;
    return 0;
}

void networks_add(struct networks *networks, const char *name, const char *net, const char *mask,
                  const char *mtu)
{
    struct network *network = APPEND(networks);
    struct error err;

    network->name = xstrdup(name ? name : "");
    if (!text_is_set(net))
        network->fault = xstrdup("it has no net");
    else if (subnet_parse(net, mask, &network->subnet, &err) < 0 ||
             (text_is_set(mtu) && mtu_parse(mtu, &network->mtu, &err) < 0))
        network->fault = xstrdup(err.text);
    else
        network->subnet.address = subnet_first(&network->subnet);
}

const struct network *networks_find(const struct networks *networks, const char *name)
{
    FOR_EACH (network, networks)
        if (text_equal(network->name, name))
            return network;
    return NULL;
}

const struct network *networks_containing(const struct networks *networks,
                                          const struct address *address)
{
    const struct network *best = NULL;

    FOR_EACH (network, networks)
        if (!network->fault && network->subnet.prefix > (best ? best->subnet.prefix : 0) &&
            subnet_contains(&network->subnet, address))
            best = network;
    return best;
}

const char *network_reserved_role(const struct network *network, const struct address *address)
{
    struct address last = subnet_last(&network->subnet);

    if (network->subnet.prefix + 1U >= 8 * address_size(address)) /* point-to-point links */
        return NULL;
    if (address_equal(address, &network->subnet.address))
        return "network";
    return address->version == 4 && address_equal(address, &last) ? "broadcast" : NULL;
}

void networks_free(struct networks *networks)
{
    FOR_EACH (network, networks) {
        free(network->name);
        free(network->fault);
    }
    free(networks->items);
    *networks = (struct networks){ 0 };
}
