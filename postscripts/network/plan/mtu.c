#include "postscripts/network/plan/mtu.h"

#include "postscripts/network/kinds/link_ops.h"

enum ipoib_mode mode_choose(const struct nic_binding *binding)
{
    enum ipoib_mode own = binding->nic->params.mode;

    return own == IPOIB_UNSET && binding->master ? binding->master->nic->params.mode : own;
}

static unsigned asked(const struct nic_bindings *bindings, const struct nic_binding *binding)
{
    unsigned lowest = 0;

    if (binding->nic->mtu)
        return binding->nic->mtu;
    FOR_EACH (member, bindings) {
        unsigned mtu = member->master == binding ? asked(bindings, member) : 0;

        if (mtu && (!lowest || mtu < lowest))
            lowest = mtu;
    }
    return lowest;
}

static unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

/* Returns the largest MTU that a VLAN on this NIC needs. */
static unsigned demanded(const struct nic_bindings *bindings, const struct nic_binding *binding)
{
    unsigned most = 0;

    FOR_EACH (child, bindings)
        if (child->parent == binding && link_ops(child->kind)->bounded_by_parent)
            for (const struct nic_binding *upper = child; upper; upper = upper->master)
                most = larger(most, larger(asked(bindings, upper), demanded(bindings, upper)));
    return most;
}

static unsigned natural_for_ipoib_bond(const struct nic_bindings *bindings,
                                       const struct nic_binding *bond,
                                       const struct plan_input *input)
{
    FOR_EACH (member, bindings) {
        const struct managed_link *known = net_config_link(input->ledger, member->device);
        const struct link *link = known && known->controls & CONTROL_MODE
                                      ? &known->before
                                      : net_link(input->net, member->device);
        enum ipoib_mode mode = mode_choose(member);

        if (member->master == bond &&
            (mode == IPOIB_UNSET && link ? link->mode : mode) != IPOIB_CONNECTED)
            return LARGEST_DATAGRAM_MTU;
    }
    return CONNECTED_MTU;
}

/* Returns the MTU that the NIC would have if the definition set none for it. */
static unsigned natural(const struct nic_bindings *bindings, const struct nic_binding *binding,
                        const struct plan_input *input)
{
    const struct managed_link *known = net_config_link(input->ledger, binding->device);
    const struct link *link = net_link(input->net, binding->device);
    const struct nic_binding *lower = binding->parent;

    if (!binding_is_ours(binding, input))
        return known && known->controls & CONTROL_MTU ? known->before.mtu
               : link                                 ? link->mtu
                                                      : ETHERNET_MTU;
    if (binding->kind == LINK_BOND)
        return binding->infiniband ? natural_for_ipoib_bond(bindings, binding, input)
                                   : ETHERNET_MTU;
    if (binding->kind == LINK_BRIDGE && binding->nic->lower.count)
        lower = bindings_named(bindings, binding->nic->lower.items[0]);
    if (!lower)
        return ETHERNET_MTU;
    return asked(bindings, lower) ? asked(bindings, lower) : natural(bindings, lower, input);
}

struct mtu_choice mtu_choose(const struct nic_bindings *bindings, const struct nic_binding *binding,
                             const struct plan_input *input)
{
    struct mtu_choice choice = { asked(bindings, binding), true };
    unsigned usual, demand = demanded(bindings, binding);

    if (binding->master) {
        struct mtu_choice above = mtu_choose(bindings, binding->master, input);
        bool forced = link_ops(binding->master->kind)->governs_members;

        if (forced && !above.mtu) /* the kernel gives a member the bond's MTU anyway */
            above = (struct mtu_choice){ natural(bindings, binding->master, input) };
        if (forced || (above.mtu && above.mtu >= larger(choice.mtu, demand)))
            return above;
    }
    if (choice.mtu)
        return choice;
    if (binding->kind == LINK_PARTITION)
        return (struct mtu_choice){ 0 };
    usual = natural(bindings, binding, input);
    if (link_ops(binding->kind)->governs_members)
        FOR_EACH (member, bindings)
            if (member->master == binding)
                demand = larger(demand, demanded(bindings, member));
    if (demand > usual)
        return (struct mtu_choice){ demand, true };
    return (struct mtu_choice){ binding_is_ours(binding, input) ? usual : 0 };
}
