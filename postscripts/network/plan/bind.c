/* Which of the node's devices a defined NIC means. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/plan/wants.h"

enum { LONGEST_NAME = sizeof(struct ifname) - 1, MOST_RAILS = 999 };

static bool names_its_port(const struct nic *nic)
{
    return nic->params.hca || nic->params.guid;
}

static bool is_that_port(const struct port *port, const struct nic_params *params)
{
    return (!params->hca ||
            (text_equal(port->adapter, params->hca) && port->number == params->hca_port)) &&
           (!params->guid || port->guid == params->guid);
}

static void bind_found(struct want *want, const struct facts *facts)
{
    const struct nic *nic = want->nic;

    want->infiniband = nic->type == NIC_INFINIBAND || names_its_port(nic);
    if (names_its_port(nic)) {
        FOR_EACH (port, facts->ports)
            if (is_that_port(port, &nic->params))
                want->device = port->interface;
    } else if (strlen(nic->name) <= LONGEST_NAME && net_link(facts->net, ifname_of(nic->name))) {
        want->device = ifname_of(nic->name);
    }
}

static bool is_numbered_rail(const char *name, unsigned long *number)
{
    return text_starts_with(name, "ib") && text_to_number(name + 2, 0, MOST_RAILS, number);
}

static const struct want *claimant(const struct wants *wants, struct ifname device)
{
    FOR_EACH (want, wants)
        if (ifname_equal(want->device, device))
            return want;
    return NULL;
}

static bool awaits_mapping(const struct want *want, unsigned long *number)
{
    return want->nic->type == NIC_INFINIBAND && !names_its_port(want->nic) &&
           !ifname_is_set(want->device) && is_numbered_rail(want->nic->name, number);
}

static struct want *lowest_unmapped(const struct wants *wants)
{
    unsigned long number, lowest = MOST_RAILS + 1;
    struct want *found = NULL;

    FOR_EACH (want, wants) {
        if (awaits_mapping(want, &number) && number < lowest) {
            lowest = number;
            found = want;
        }
    }
    return found;
}

/* On a node with names such as ibp59s0, the NICs ib0, ib1... are its ports in hardware order.
 * There is no doubt only if both are equally many. */
static void map_by_order(struct wants *wants, const struct facts *facts)
{
    size_t rails = 0, free_ports = 0;
    unsigned long number;

    FOR_EACH (link, &facts->net->links)
        if (link->kind == LINK_IPOIB && is_numbered_rail(link->name.text, &number))
            return;
    FOR_EACH (want, wants)
        rails += awaits_mapping(want, &number);
    FOR_EACH (port, facts->ports)
        free_ports += ifname_is_set(port->interface) && !claimant(wants, port->interface);
    FOR_EACH (port, facts->ports) {
        struct want *want = rails == free_ports ? lowest_unmapped(wants) : NULL;

        if (want && ifname_is_set(port->interface) && !claimant(wants, port->interface)) {
            want->device = port->interface;
            want->mapped = true;
        }
    }
}

static bool holds_its_address(const struct want *want, const struct facts *facts)
{
    FOR_EACH (address, &want->nic->addresses)
        if (net_item(facts->net,
                     &(struct item){ ITEM_ADDRESS, ifname_of(want->nic->name), *address }))
            return true;
    return false;
}

/* The kernel numbers only InfiniBand ports, so after one in Ethernet mode the names slip, and ib0
 * would get its address on ib1's fabric. If the node has one card with a port for each rail, and a
 * required rail is missing, the rails are its ports in order. */
static void pin_to_ports(struct wants *wants, const struct facts *facts)
{
    const struct ports *ports = facts->ports;
    bool slipped = false, missing = false;
    unsigned long number;
    size_t rails = 0;

    for (size_t i = 1; i < ports->count; i++)
        slipped = slipped || (ports->items[i - 1].ethernet && !ports->items[i].ethernet);
    FOR_EACH (want, wants) {
        if (want->nic->type != NIC_INFINIBAND || !is_numbered_rail(want->nic->name, &number))
            continue;
        if (names_its_port(want->nic) || number >= ports->count || holds_its_address(want, facts))
            return;
        rails++;
        missing = missing || (want->needed && !want->nic->params.optional &&
                              !net_link(facts->net, ifname_of(want->nic->name)));
    }
    if (!slipped || !missing || rails != ports->count || ports->items[rails - 1].card != 0)
        return;
    FOR_EACH (want, wants) {
        if (want->nic->type == NIC_INFINIBAND && is_numbered_rail(want->nic->name, &number)) {
            want->nic->params.hca = xstrdup(ports->items[number].adapter);
            want->nic->params.hca_port = ports->items[number].number;
            want->mapped = ifname_is_set(ports->items[number].interface);
        }
    }
}

static void check_found(struct want *want, const struct facts *facts)
{
    const struct link *link = net_link(facts->net, want->device);
    struct nic *nic = want->nic;

    if (!link)
        return;
    want->kind = link->kind;
    if (want->infiniband && !link->infiniband)
        nic_add_fault(nic, NIC_FAULT_VALUE,
                      "the interface is not IPoIB; if its port is in Ethernet mode, switch it to "
                      "InfiniBand, else correct nictypes.%s",
                      nic->name);
    else if (nic->type == NIC_ETHERNET && link->infiniband)
        nic_add_fault(nic, NIC_FAULT_VALUE, "the interface is IPoIB; correct nictypes.%s",
                      nic->name);
    want->infiniband = want->infiniband || link->infiniband;
}

/* An existing child counts under any name. A new partition is named as the kernel would name it. */
static void name_child(struct want *want, const struct facts *facts)
{
    struct ifname parent = want->parent->device;

    FOR_EACH (link, &facts->net->links) {
        if (link->kind == want->kind && link->tag == want->nic->tag &&
            ifname_equal(link->parent, parent) &&
            (!ifname_is_set(want->device) || text_equal(link->name.text, want->nic->name)))
            want->device = link->name;
    }
    if (!ifname_is_set(want->device) && want->kind == LINK_PARTITION)
        snprintf(want->device.text, sizeof(want->device.text), "%.10s.%04x", parent.text,
                 want->nic->tag & 0xffff);
}

static void bind_made(struct want *want, const struct facts *facts)
{
    struct nic *nic = want->nic;

    if (ifname_is_set(want->device))
        return;
    want->infiniband = nic->type == NIC_INFINIBAND;
    want->kind = nic->type == NIC_BOND   ? LINK_BOND
                 : nic->type == NIC_VLAN ? LINK_VLAN
                 : want->infiniband      ? LINK_PARTITION
                                         : LINK_BRIDGE;
    if (want->parent && want_is_virtual(want->parent))
        bind_made(want->parent, facts);
    if (want->parent && !ifname_is_set(want->parent->device))
        return;
    if (want->parent)
        name_child(want, facts);
    if (ifname_is_set(want->device))
        return;
    if (strlen(nic->name) <= LONGEST_NAME && !strchr(nic->name, ':'))
        want->device = ifname_of(nic->name);
    else if (!nic->faults.count)
        nic_add_fault(nic, NIC_FAULT_VALUE,
                      "the name of a device has at most %d characters, and no colon", LONGEST_NAME);
}

/* The definition could not tell these where a type was left to the kernel. */
static void check_stack(struct want *want, const struct wants *wants)
{
    struct want *master = want->master;

    /* The kernel crashes if it is asked for a partition of a bond. */
    if (want->parent && ifname_is_set(want->parent->device) && want->kind == LINK_PARTITION &&
        want->parent->kind != LINK_IPOIB)
        nic_add_fault(want->nic, NIC_FAULT_STACK,
                      "a partition needs an InfiniBand port below it, which %s is not",
                      want->parent->nic->name);
    if (!master || !want->infiniband || master->nic->faults.count)
        return;
    if (master->kind == LINK_BRIDGE)
        nic_add_fault(master->nic, NIC_FAULT_STACK, "IPoIB (%s) cannot join a bridge",
                      want->nic->name);
    FOR_EACH (other, wants)
        if (other->master == master && ifname_is_set(other->device) && !other->infiniband)
            nic_add_fault(master->nic, NIC_FAULT_STACK,
                          "a bond cannot mix InfiniBand (%s) and Ethernet (%s)", want->nic->name,
                          other->nic->name);
}

static void check_device(struct want *want, const struct wants *wants, const struct facts *facts)
{
    const struct link *link = net_link(facts->net, want->device);
    const struct managed_link *known = layout_link(facts->ledger, want->device);

    FOR_EACH (other, wants)
        if (other != want && other->needed && ifname_equal(other->device, want->device))
            nic_add_fault(want->nic, NIC_FAULT_DUPLICATE, "it and %s both mean the interface %s",
                          other->nic->name, want->device.text);
    if (!link)
        return;
    if (want_is_virtual(want) && !(known && known->made) &&
        (link->kind != want->kind ||
         (want->parent &&
          (link->tag != want->nic->tag || !ifname_equal(link->parent, want->parent->device)))))
        nic_add_fault(want->nic, NIC_FAULT_STACK,
                      "another device, not made by Railyard, has the name %s", link->name.text);
    if (ifname_is_set(link->master) && !want->master && want->nic->addresses.count &&
        !(known && known->controls & CONTROL_MASTER))
        nic_add_fault(
            want->nic, NIC_FAULT_STACK,
            "%s is a member of %s, which Railyard did not arrange; define the address on %s",
            link->name.text, link->master.text, link->master.text);
}

void wants_bind(struct wants *wants, const struct facts *facts)
{
    pin_to_ports(wants, facts);
    FOR_EACH (want, wants)
        if (!want_is_virtual(want))
            bind_found(want, facts);
    map_by_order(wants, facts);
    FOR_EACH (want, wants)
        if (!want_is_virtual(want) && want->needed)
            check_found(want, facts);
    FOR_EACH (want, wants)
        if (want_is_virtual(want))
            bind_made(want, facts);
    FOR_EACH (want, wants) {
        if (want->needed && ifname_is_set(want->device) && !want->nic->faults.count) {
            check_device(want, wants, facts);
            check_stack(want, wants);
        }
    }
}
