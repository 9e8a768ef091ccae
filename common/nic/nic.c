#include "common/nic/nic.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"

enum nic_column_id { IPS, TYPES, NETWORKS, EXTRAPARAMS, DEVICES, CUSTOMSCRIPTS, COLUMN_COUNT };

static const struct {
    const char *name; /* if a type has several names, the first is printed */
    enum nic_type type;
} type_names[] = {
    { "ethernet", NIC_ETHERNET },
    { "infiniband", NIC_INFINIBAND },
    { "omnipath", NIC_INFINIBAND },
    { "bond", NIC_BOND },
    { "vlan", NIC_VLAN },
    { "bridge", NIC_BRIDGE },
    { "bridge_ovs", NIC_OVS_BRIDGE },
    { "bmc", NIC_BMC },
    { "unused", NIC_UNUSED },
};

int nic_type_parse(const char *text, enum nic_type *type, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LENGTH(type_names); i++) {
        if (text_equal_nocase(text, type_names[i].name)) {
            *type = type_names[i].type;
            return 0;
        }
    }
    return error_set(err, ERR_INPUT,
                     "'%.100s' is not a NIC type: expected ethernet, infiniband, omnipath, bond, "
                     "vlan, bridge, bridge_ovs, bmc or unused",
                     text);
}

const char *nic_type_name(enum nic_type type)
{
    for (size_t i = 0; i < ARRAY_LENGTH(type_names); i++)
        if (type_names[i].type == type)
            return type_names[i].name;
    return "untyped";
}

void nic_add_fault(struct nic *nic, enum nic_fault_kind kind, const char *format, ...)
{
    struct nic_fault *fault = APPEND(&nic->faults);
    va_list args;

    va_start(args, format);
    fault->kind = kind;
    fault->text = xvasprintf(format, args);
    va_end(args);
}

/* Finds the network of one of the NIC's addresses. If there is no usable one, adds a fault to the
 * NIC and returns NULL. */
static const struct network *network_for(struct nic *nic, const struct address *address,
                                         const char *name, const struct networks *networks)
{
    const struct network *network;

    if (!text_is_set(name)) {
        network = networks_containing(networks, address);
        if (!network)
            nic_add_fault(
                nic, NIC_FAULT_NO_NETWORK,
                "no network contains %s, so its netmask is unknown; define one with mkdef -t "
                "network",
                address_text(address).text);
        return network;
    }
    network = networks_find(networks, name);
    if (!network)
        nic_add_fault(nic, NIC_FAULT_UNKNOWN_NETWORK,
                      "network %s is not defined; define it or correct nicnetworks.%s", name,
                      nic->name);
    else if (network->fault)
        nic_add_fault(nic, NIC_FAULT_UNKNOWN_NETWORK, "network %s cannot be used: %s", name,
                      network->fault);
    else if (!subnet_contains(&network->subnet, address))
        nic_add_fault(nic, NIC_FAULT_OUTSIDE_NETWORK,
                      "%s is outside network %s (%s); correct nicips.%s or nicnetworks.%s",
                      address_text(address).text, name, subnet_text(&network->subnet).text,
                      nic->name, nic->name);
    else
        return network;
    return NULL;
}

static void check_reserved(struct nic *nic, const struct address *address,
                           const struct network *network)
{
    const char *role = network_reserved_role(network, address);

    if (role)
        nic_add_fault(nic, NIC_FAULT_RESERVED_ADDRESS,
                      "%s is the %s address of %s (%s); choose another for nicips.%s",
                      address_text(address).text, role, network->name,
                      subnet_text(&network->subnet).text, nic->name);
}

static void add_address(struct nic *nic, const char *text, const char *network_name,
                        const struct networks *networks)
{
    const struct network *network;
    struct address address;
    struct error err;

    if (address_parse(text, &address, &err) < 0) {
        nic_add_fault(nic, NIC_FAULT_VALUE, "nicips.%s: %s", nic->name, err.text);
        return;
    }
    network = network_for(nic, &address, network_name, networks);
    if (!network)
        return;
    check_reserved(nic, &address, network);
    if (!nic->network)
        nic->network = xstrdup(network->name);
    *APPEND(&nic->addresses) = (struct subnet){ address, network->subnet.prefix };
    if (network->mtu && (!nic->mtu || network->mtu < nic->mtu))
        nic->mtu = network->mtu;
}

/* The first address in nicips belongs to the first network in nicnetworks, and so on. */
static void add_addresses(struct nic *nic, const char *ips, const char *network_names,
                          const struct networks *networks)
{
    struct strlist addresses = { 0 }, names = { 0 };

    strlist_split_fields(&addresses, ips, "|");
    strlist_split_fields(&names, network_names, "|");
    for (size_t i = 0; i < addresses.count; i++)
        if (*addresses.items[i])
            add_address(nic, addresses.items[i], i < names.count ? names.items[i] : NULL, networks);
    if (!nic->network && names.count)
        nic->network = xstrdup(names.items[0]);
    strlist_free(&addresses);
    strlist_free(&names);
}

static void describe(struct nic *nic, const struct nic_column *columns,
                     const struct networks *networks)
{
    const char *type = nic_column_get(&columns[TYPES], nic->name);
    const char *script = nic_column_get(&columns[CUSTOMSCRIPTS], nic->name);
    struct error err;

    if (type && nic_type_parse(type, &nic->type, &err) < 0)
        nic_add_fault(nic, NIC_FAULT_VALUE, "nictypes.%s: %s", nic->name, err.text);
    if (nic_params_parse(nic_column_get(&columns[EXTRAPARAMS], nic->name), &nic->params, &err) < 0)
        nic_add_fault(nic, NIC_FAULT_VALUE, "nicextraparams.%s: %s", nic->name, err.text);
    add_addresses(nic, nic_column_get(&columns[IPS], nic->name),
                  nic_column_get(&columns[NETWORKS], nic->name), networks);
    nic->has_params = text_is_set(nic_column_get(&columns[EXTRAPARAMS], nic->name));
    if (nic->params.mtu)
        nic->mtu = nic->params.mtu;
    strlist_split(&nic->lower, nic_column_get(&columns[DEVICES], nic->name), "|");
    nic->custom_script = script ? xstrdup(script) : NULL;
}

struct owned_address {
    const struct address *address;
    struct nic *nic;
};

/* Sorts by address, and then by the NIC's position in the list, which is the order of the names. */
static int compare_owned(const void *left, const void *right)
{
    const struct owned_address *a = left, *b = right;
    int order = memcmp(a->address, b->address, sizeof(*a->address));

    return order ? order : (a->nic > b->nic) - (a->nic < b->nic);
}

static void check_duplicates(struct nics *nics)
{
    struct {
        struct owned_address *items;
        size_t count;
    } all = { 0 };

    FOR_EACH (nic, nics)
        FOR_EACH (subnet, &nic->addresses)
            *APPEND(&all) = (struct owned_address){ &subnet->address, nic };
    if (all.count)
        qsort(all.items, all.count, sizeof(*all.items), compare_owned);
    for (size_t i = 0, first = 0; i < all.count; i++) {
        size_t other;

        first = address_equal(all.items[i].address, all.items[first].address) ? first : i;
        other = first + (first == i);
        if (other < all.count && address_equal(all.items[other].address, all.items[i].address))
            nic_add_fault(all.items[i].nic, NIC_FAULT_DUPLICATE,
                          "%s is also in nicips.%s; change one of them",
                          address_text(all.items[i].address).text, all.items[other].nic->name);
    }
    free(all.items);
}

static void add_nics(struct nics *nics, const struct nic_column *columns)
{
    struct strlist names = { 0 };

    for (int i = 0; i < COLUMN_COUNT; i++)
        FOR_EACH (cell, &columns[i])
            strlist_add(&names, cell->nic);
    strlist_sort_unique(&names);
    FOR_EACH (name, &names)
        APPEND(nics)->name = *name;
    free(names.items);
}

int nics_resolve(const struct nic_attributes *attributes, const struct networks *networks,
                 struct nics *nics, struct error *err)
{
    const struct {
        const char *name, *text;
    } sources[COLUMN_COUNT] = {
        [IPS] = { "nicips", attributes->ips },
        [TYPES] = { "nictypes", attributes->types },
        [NETWORKS] = { "nicnetworks", attributes->networks },
        [EXTRAPARAMS] = { "nicextraparams", attributes->extraparams },
        [DEVICES] = { "nicdevices", attributes->devices },
        [CUSTOMSCRIPTS] = { "niccustomscripts", attributes->customscripts },
    };
    struct nic_column columns[COLUMN_COUNT] = { 0 };
    int result = 0;

    *nics = (struct nics){ 0 };
    for (int i = 0; result == 0 && i < COLUMN_COUNT; i++)
        if (nic_column_parse(sources[i].text, &columns[i], err) < 0)
            result = error_prefix(err, "%s", sources[i].name);
    if (result == 0) {
        add_nics(nics, columns);
        FOR_EACH (nic, nics)
            describe(nic, columns, networks);
        check_duplicates(nics);
        nic_stack_resolve(nics);
    }
    for (int i = 0; i < COLUMN_COUNT; i++)
        nic_column_free(&columns[i]);
    return result;
}

struct nic *nics_find(const struct nics *nics, const char *name)
{
    FOR_EACH (nic, nics)
        if (text_equal(nic->name, name))
            return nic;
    return NULL;
}

void nics_free(struct nics *nics)
{
    FOR_EACH (nic, nics) {
        FOR_EACH (fault, &nic->faults)
            free(fault->text);
        free(nic->faults.items);
        free(nic->addresses.items);
        nic_params_free(&nic->params);
        strlist_free(&nic->lower);
        free(nic->custom_script);
        free(nic->network);
        free(nic->name);
    }
    free(nics->items);
    *nics = (struct nics){ 0 };
}
