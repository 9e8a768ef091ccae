/* Matches each defined NIC with one of the node's devices, or chooses the name of the device to
 * create. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/plan/nic_bindings.h"

enum { LONGEST_NAME = sizeof(struct ifname) - 1, MOST_RAILS = 999 };

static bool names_its_port(const struct nic *nic)
{
    return nic->params.hca || nic->params.guid;
}

static bool is_that_port(const struct port *port, const struct ports *ports,
                         const struct nic_params *params)
{
    return (!params->hca || port == ports_named(ports, params->hca, params->hca_port)) &&
           (!params->guid || port->guid == params->guid);
}

static void bind_found(struct nic_binding *binding, const struct plan_input *input)
{
    const struct nic *nic = binding->nic;

    binding->infiniband = nic->type == NIC_INFINIBAND || names_its_port(nic);
    if (names_its_port(nic)) {
        FOR_EACH (port, input->ports)
            if (is_that_port(port, input->ports, &nic->params))
                binding->device = port->interface;
    } else if (strlen(nic->name) <= LONGEST_NAME && net_link(input->net, ifname_of(nic->name))) {
        binding->device = ifname_of(nic->name);
    }
}

static bool is_numbered_rail(const char *name, unsigned long *number)
{
    return text_starts_with(name, "ib") && text_to_number(name + 2, 0, MOST_RAILS, number);
}

static const struct nic_binding *claimant(const struct nic_bindings *bindings, struct ifname device)
{
    FOR_EACH (binding, bindings)
        if (ifname_equal(binding->device, device))
            return binding;
    return NULL;
}

static bool awaits_mapping(const struct nic_binding *binding, unsigned long *number)
{
    return binding->nic->type == NIC_INFINIBAND && !names_its_port(binding->nic) &&
           !ifname_is_set(binding->device) && is_numbered_rail(binding->nic->name, number);
}

static struct nic_binding *lowest_unmapped(const struct nic_bindings *bindings)
{
    unsigned long number, lowest = MOST_RAILS + 1;
    struct nic_binding *found = NULL;

    FOR_EACH (binding, bindings) {
        if (awaits_mapping(binding, &number) && number < lowest) {
            lowest = number;
            found = binding;
        }
    }
    return found;
}

/* On a node whose ports have names such as ibp59s0, maps the NICs ib0, ib1 and so on to the ports
 * in hardware order. This is done only if there are as many free ports as NICs, because otherwise
 * the mapping would be a guess. */
static void map_by_order(struct nic_bindings *bindings, const struct plan_input *input)
{
    size_t rails = 0, free_ports = 0;
    unsigned long number;

    FOR_EACH (link, &input->net->links)
        if (link->kind == LINK_IPOIB && is_numbered_rail(link->name.text, &number))
            return;
    FOR_EACH (binding, bindings)
        rails += awaits_mapping(binding, &number);
    FOR_EACH (port, input->ports)
        free_ports += ifname_is_set(port->interface) && !claimant(bindings, port->interface);
    FOR_EACH (port, input->ports) {
        struct nic_binding *binding = rails == free_ports ? lowest_unmapped(bindings) : NULL;

        if (binding && ifname_is_set(port->interface) && !claimant(bindings, port->interface)) {
            binding->device = port->interface;
            binding->mapped = true;
        }
    }
}

static bool holds_its_address(const struct nic_binding *binding, const struct plan_input *input)
{
    FOR_EACH (address, &binding->nic->addresses)
        if (net_find_object(input->net,
                            &(struct net_object){ NET_OBJECT_ADDRESS, ifname_of(binding->nic->name),
                                                  *address }))
            return true;
    return false;
}

/* The kernel numbers only the ports that are in InfiniBand mode. After a port in Ethernet mode the
 * names shift, and ib0's address would land on ib1's fabric. To prevent that, the rails are tied to
 * the ports in order, if a required rail is missing and the node has a single card with one port
 * for each rail. */
static void pin_to_ports(struct nic_bindings *bindings, const struct plan_input *input)
{
    const struct ports *ports = input->ports;
    bool slipped = false, missing = false;
    unsigned long number;
    size_t rails = 0;

    for (size_t i = 1; i < ports->count; i++)
        slipped = slipped || (ports->items[i - 1].ethernet && !ports->items[i].ethernet);
    FOR_EACH (binding, bindings) {
        if (binding->nic->type != NIC_INFINIBAND || !is_numbered_rail(binding->nic->name, &number))
            continue;
        if (names_its_port(binding->nic) || number >= ports->count ||
            holds_its_address(binding, input))
            return;
        rails++;
        missing = missing || (binding->needed && !binding->nic->params.optional &&
                              !net_link(input->net, ifname_of(binding->nic->name)));
    }
    if (!slipped || !missing || rails != ports->count || ports->items[rails - 1].card != 0)
        return;
    FOR_EACH (binding, bindings) {
        if (binding->nic->type == NIC_INFINIBAND && is_numbered_rail(binding->nic->name, &number)) {
            binding->nic->params.hca = xstrdup(ports->items[number].adapter);
            binding->nic->params.hca_port = ports->items[number].number;
            binding->mapped = ifname_is_set(ports->items[number].interface);
        }
    }
}

static void check_found(struct nic_binding *binding, const struct plan_input *input)
{
    const struct link *link = net_link(input->net, binding->device);
    struct nic *nic = binding->nic;

    if (!link)
        return;
    binding->kind = link->kind;
    if (binding->infiniband && !link->infiniband)
        nic_add_fault(nic, NIC_FAULT_VALUE,
                      "the interface is not IPoIB; if its port is in Ethernet mode, switch it to "
                      "InfiniBand, else correct nictypes.%s",
                      nic->name);
    else if (nic->type == NIC_ETHERNET && link->infiniband)
        nic_add_fault(nic, NIC_FAULT_VALUE, "the interface is IPoIB; correct nictypes.%s",
                      nic->name);
    binding->infiniband = binding->infiniband || link->infiniband;
}

/* Chooses the device of a VLAN or partition. One that already exists with the right parent and tag
 * is used, whatever its name. */
static void name_child(struct nic_binding *binding, const struct plan_input *input)
{
    const struct link_ops *ops = link_ops(binding->kind);
    struct ifname parent = binding->parent->device;

    FOR_EACH (link, &input->net->links) {
        if (link->kind == binding->kind && link->tag == binding->nic->tag &&
            ifname_equal(link->parent, parent) &&
            (!ifname_is_set(binding->device) || text_equal(link->name.text, binding->nic->name)))
            binding->device = link->name;
    }
    if (!ifname_is_set(binding->device) && ops->choose_name)
        binding->device = ops->choose_name(parent, binding->nic->tag);
}

static void bind_made(struct nic_binding *binding, const struct plan_input *input)
{
    struct nic *nic = binding->nic;

    if (ifname_is_set(binding->device))
        return;
    binding->infiniband = nic->type == NIC_INFINIBAND;
    binding->kind = link_kind_for_nic(nic->type);
    if (binding->parent && binding_is_virtual(binding->parent))
        bind_made(binding->parent, input);
    if (binding->parent && !ifname_is_set(binding->parent->device))
        return;
    if (binding->parent)
        name_child(binding, input);
    if (ifname_is_set(binding->device))
        return;
    if (strlen(nic->name) <= LONGEST_NAME && !strchr(nic->name, ':'))
        binding->device = ifname_of(nic->name);
    else if (!nic->faults.count)
        nic_add_fault(nic, NIC_FAULT_VALUE,
                      "the name of a device can have at most %d characters, and no colon",
                      LONGEST_NAME);
}

/* Repeats the checks of common/nic/stack.c that could not be made there for a NIC without nictypes,
 * whose type is known only on the node. */
static void check_stack(struct nic_binding *binding, const struct nic_bindings *bindings)
{
    struct nic_binding *master = binding->master;

    /* The kernel crashes if it is asked for a partition of a bond. */
    if (binding->parent && ifname_is_set(binding->parent->device) &&
        binding->kind == LINK_PARTITION && binding->parent->kind != LINK_IPOIB)
        nic_add_fault(binding->nic, NIC_FAULT_STACK,
                      "a partition needs an InfiniBand port below it, which %s is not",
                      binding->parent->nic->name);
    if (!master || !binding->infiniband || master->nic->faults.count)
        return;
    if (master->kind == LINK_BRIDGE)
        nic_add_fault(master->nic, NIC_FAULT_STACK, "IPoIB (%s) cannot join a bridge",
                      binding->nic->name);
    FOR_EACH (other, bindings)
        if (other->master == master && ifname_is_set(other->device) && !other->infiniband)
            nic_add_fault(master->nic, NIC_FAULT_STACK,
                          "a bond cannot mix InfiniBand (%s) and Ethernet (%s)", binding->nic->name,
                          other->nic->name);
}

static void check_device(struct nic_binding *binding, const struct nic_bindings *bindings,
                         const struct plan_input *input)
{
    const struct link *link = net_link(input->net, binding->device);
    const struct managed_link *known = net_config_link(input->ledger, binding->device);

    FOR_EACH (other, bindings)
        if (other != binding && other->needed && ifname_equal(other->device, binding->device))
            nic_add_fault(binding->nic, NIC_FAULT_DUPLICATE,
                          "it and %s both refer to the interface %s", other->nic->name,
                          binding->device.text);
    if (!link)
        return;
    if (binding_is_virtual(binding) && !(known && known->made) &&
        (link->kind != binding->kind ||
         (binding->parent && (link->tag != binding->nic->tag ||
                              !ifname_equal(link->parent, binding->parent->device)))))
        nic_add_fault(binding->nic, NIC_FAULT_STACK,
                      "another device, not made by Railyard, has the name %s", link->name.text);
    if (ifname_is_set(link->master) && !binding->master && binding->nic->addresses.count &&
        !(known && known->controls & CONTROL_MASTER))
        nic_add_fault(
            binding->nic, NIC_FAULT_STACK,
            "%s is a member of %s, which Railyard did not set up; define the address on %s",
            link->name.text, link->master.text, link->master.text);
}

void bindings_match_devices(struct nic_bindings *bindings, const struct plan_input *input)
{
    pin_to_ports(bindings, input);
    FOR_EACH (binding, bindings)
        if (!binding_is_virtual(binding))
            bind_found(binding, input);
    map_by_order(bindings, input);
    FOR_EACH (binding, bindings)
        if (!binding_is_virtual(binding) && binding->needed)
            check_found(binding, input);
    FOR_EACH (binding, bindings)
        if (binding_is_virtual(binding))
            bind_made(binding, input);
    FOR_EACH (binding, bindings) {
        if (binding->needed && ifname_is_set(binding->device) && !binding->nic->faults.count) {
            check_device(binding, bindings, input);
            check_stack(binding, bindings);
        }
    }
}
