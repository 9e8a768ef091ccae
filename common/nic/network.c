#include "common/nic/network.h"

#include "common/hash.h"
#include "common/text.h"

struct network_key {
    size_t first, last; /* indexes of the first and last network with this key */
    UT_hash_handle hh;
    char bytes[];
};

int mtu_parse(const char *text, unsigned *mtu, struct error *err)
{
    unsigned long number;

    if (!text_to_number(text, 68, 65536, &number))
        return error_set(err, ERR_INPUT, "'%.100s' is not an MTU: expected 68 to 65536", text);
    *mtu = (unsigned)number;
    return 0;
}

static struct network_key *find_key(struct network_key *index, const void *bytes, size_t length)
{
    struct network_key *key;

    HASH_FIND(hh, index, bytes, length, key);
    return key;
}

static struct network_key *note_key(struct network_key **index, const void *bytes, size_t length,
                                    size_t place)
{
    struct network_key *key = find_key(*index, bytes, length);

    if (!key) {
        key = xcalloc(1, sizeof(*key) + length);
        key->first = key->last = place;
        memcpy(key->bytes, bytes, length);
        HASH_ADD_KEYPTR(hh, *index, key->bytes, length, key);
    }
    return key;
}

static void index_newest(struct networks *networks)
{
    size_t place = networks->count - 1;
    const struct network *network = &networks->items[place];
    struct network_key *key;

    note_key(&networks->by_name, network->name, strlen(network->name), place);
    if (network->fault)
        return;
    key = note_key(&networks->by_subnet, &network->subnet, sizeof(network->subnet), place);
    if (key->last != place)
        networks->items[key->last].duplicate = place;
    key->last = place;
    networks->has_prefix[network->subnet.prefix] = true;
}

void networks_add(struct networks *networks, const char *name, const char *net, const char *mask,
                  const char *mtu)
{
    struct network *network = APPEND(networks);
    struct error err;

    network->name = xstrdup(name ? name : "");
    if (!text_is_set(net))
        network->fault = xstrdup("its net attribute is not set");
    else if (subnet_parse(net, mask, &network->subnet, &err) < 0 ||
             (text_is_set(mtu) && mtu_parse(mtu, &network->mtu, &err) < 0))
        network->fault = xstrdup(err.text);
    else
        network->subnet.address = subnet_first(&network->subnet);
    index_newest(networks);
}

const struct network *networks_find(const struct networks *networks, const char *name)
{
    const struct network_key *key = name ? find_key(networks->by_name, name, strlen(name)) : NULL;

    return key ? &networks->items[key->first] : NULL;
}

const struct network *networks_next_containing(const struct networks *networks,
                                               const struct address *address,
                                               const struct network *last)
{
    int longest = last ? last->subnet.prefix - 1 : 8 * (int)address_size(address);

    if (last && last->duplicate)
        return &networks->items[last->duplicate];
    for (int prefix = longest; prefix > 0; prefix--) {
        struct subnet subnet = { *address, (unsigned char)prefix };
        const struct network_key *key;

        if (!networks->has_prefix[prefix])
            continue;
        subnet.address = subnet_first(&subnet);
        key = find_key(networks->by_subnet, &subnet, sizeof(subnet));
        if (key)
            return &networks->items[key->first];
    }
    return NULL;
}

const struct network *networks_containing(const struct networks *networks,
                                          const struct address *address)
{
    return networks_next_containing(networks, address, NULL);
}

const char *network_reserved_role(const struct network *network, const struct address *address)
{
    struct address last = subnet_last(&network->subnet);

    /* a point-to-point link reserves none */
    if (network->subnet.prefix + 1U >= 8 * address_size(address))
        return NULL;
    if (address_equal(address, &network->subnet.address))
        return "network";
    return address->version == 4 && address_equal(address, &last) ? "broadcast" : NULL;
}

static void free_index(struct network_key *index)
{
    struct network_key *key = index;

    HASH_CLEAR(hh, index);
    for (struct network_key *next; key; key = next) {
        next = key->hh.next;
        free(key);
    }
}

void networks_free(struct networks *networks)
{
    free_index(networks->by_name);
    free_index(networks->by_subnet);
    FOR_EACH (network, networks) {
        free(network->name);
        free(network->fault);
    }
    free(networks->items);
    *networks = (struct networks){ 0 };
}
