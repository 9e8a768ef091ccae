#include "postscripts/network/plan/mtu.h"

enum ipoib_mode mode_choose(const struct want *want)
{
    enum ipoib_mode own = want->nic->params.mode;

    return own == IPOIB_UNSET && want->master ? want->master->nic->params.mode : own;
}

static unsigned asked(const struct wants *wants, const struct want *want)
{
    unsigned lowest = 0;

    if (want->nic->mtu)
        return want->nic->mtu;
    FOR_EACH (member, wants) {
        unsigned mtu = member->master == want ? asked(wants, member) : 0;

        if (mtu && (!lowest || mtu < lowest))
            lowest = mtu;
    }
    return lowest;
}

static unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

/* The largest that a VLAN on it needs. */
static unsigned demanded(const struct wants *wants, const struct want *want)
{
    unsigned most = 0;

    FOR_EACH (vlan, wants)
        if (vlan->parent == want && vlan->kind == LINK_VLAN)
            for (const struct want *upper = vlan; upper; upper = upper->master)
                most = larger(most, larger(asked(wants, upper), demanded(wants, upper)));
    return most;
}

static unsigned natural_for_ipoib_bond(const struct wants *wants, const struct want *bond,
                                       const struct facts *facts)
{
    FOR_EACH (member, wants) {
        const struct managed_link *known = layout_link(facts->ledger, member->device);
        const struct link *link = known && known->controls & CONTROL_MODE
                                      ? &known->before
                                      : net_link(facts->net, member->device);
        enum ipoib_mode mode = mode_choose(member);

        if (member->master == bond &&
            (mode == IPOIB_UNSET && link ? link->mode : mode) != IPOIB_CONNECTED)
            return LARGEST_DATAGRAM_MTU;
    }
    return CONNECTED_MTU;
}

/* What it would have if the definition named none for it. */
static unsigned natural(const struct wants *wants, const struct want *want,
                        const struct facts *facts)
{
    const struct managed_link *known = layout_link(facts->ledger, want->device);
    const struct link *link = net_link(facts->net, want->device);
    const struct want *lower = want->parent;

    if (!want_is_ours(want, facts))
        return known && known->controls & CONTROL_MTU ? known->before.mtu
               : link                                 ? link->mtu
                                                      : ETHERNET_MTU;
    if (want->kind == LINK_BOND)
        return want->infiniband ? natural_for_ipoib_bond(wants, want, facts) : ETHERNET_MTU;
    if (want->kind == LINK_BRIDGE && want->nic->lower.count)
        lower = wants_named(wants, want->nic->lower.items[0]);
    if (!lower)
        return ETHERNET_MTU;
    return asked(wants, lower) ? asked(wants, lower) : natural(wants, lower, facts);
}

struct mtu_choice mtu_choose(const struct wants *wants, const struct want *want,
                             const struct facts *facts)
{
    struct mtu_choice choice = { asked(wants, want), true };
    unsigned usual, demand = demanded(wants, want);

    if (want->master) {
        struct mtu_choice above = mtu_choose(wants, want->master, facts);
        bool forced = want->master->kind == LINK_BOND;

        if (forced && !above.mtu) /* the kernel gives it the bond's in any case */
            above = (struct mtu_choice){ natural(wants, want->master, facts) };
        if (forced || (above.mtu && above.mtu >= larger(choice.mtu, demand)))
            return above;
    }
    if (choice.mtu)
        return choice;
    if (want->kind == LINK_PARTITION)
        return (struct mtu_choice){ 0 };
    usual = natural(wants, want, facts);
    if (want->kind == LINK_BOND)
        FOR_EACH (member, wants)
            if (member->master == want)
                demand = larger(demand, demanded(wants, member));
    if (demand > usual)
        return (struct mtu_choice){ demand, true };
    return (struct mtu_choice){ want_is_ours(want, facts) ? usual : 0 };
}
