/* The goal for the link of each selected NIC. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/plan/goal.h"
#include "postscripts/network/plan/mtu.h"

enum { USUAL_MIIMON = 100, LOOSE = 2, OWN_ADDRESSES_ONLY = 1, BEST_OWN_ADDRESS = 2 };

static unsigned mtu_before(const struct link *before, enum ipoib_mode mode)
{
    if (mode == IPOIB_UNSET || mode == before->mode)
        return before->mtu;
    return mode == IPOIB_CONNECTED ? CONNECTED_MTU : LARGEST_DATAGRAM_MTU;
}

void link_let_go(struct managed_link *managed, const struct managed_link *known)
{
    unsigned freed = known ? known->controls & ~managed->controls : 0;
    struct link *link = &managed->link;

    if (freed & CONTROL_MODE)
        link->mode = known->before.mode;
    if (freed & CONTROL_MTU)
        link->mtu = mtu_before(&known->before, link->mode);
    if (freed & CONTROL_MASTER && ifname_equal(link->master, known->link.master))
        link->master = (struct ifname){ 0 };
    if (freed & CONTROL_TUNABLES)
        memcpy(link->tunables, known->before.tunables, sizeof(link->tunables));
}

/* The ledger has the old value of what it controls; the rest is as others have left it. */
static struct link state_before(const struct link *now, const struct managed_link *known)
{
    struct managed_link restored = { .link = *now };

    link_let_go(&restored, known);
    if (known && known->controls & (CONTROL_MODE | CONTROL_MTU)) { /* one moves the other */
        restored.link.mode = known->before.mode;
        restored.link.mtu = known->before.mtu;
    }
    restored.link.up = known ? known->before.up : now->up;
    return restored.link;
}

static void choose_bond_options(struct managed_link *managed, const struct want *want,
                                const struct managed_link *known, const struct wants *wants)
{
    struct bond_options given = want->nic->params.bond, *options = &managed->link.bond;
    const struct want *primary = wants_named(wants, given.primary);
    unsigned ours = managed->made ? ~0U : known ? known->link.bond.given : 0;

    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        if (i == BOND_FAIL_OVER_MAC && want->infiniband) /* the kernel decides it */
            continue;
        if (bond_option_is_given(&given, i))
            options->values[i] = given.values[i];
        else if (i == BOND_MODE && ours & 1U << i)
            options->values[i] = want->infiniband ? BOND_ACTIVE_BACKUP : BOND_LACP;
        else if (ours & 1U << i)
            options->values[i] = i == BOND_MIIMON ? USUAL_MIIMON : 0;
    }
    options->given = given.given;
    if (primary || managed->made)
        memcpy(options->primary, (primary ? primary->device : (struct ifname){ 0 }).text,
               sizeof(options->primary));
}

static void choose_tunables(struct managed_link *managed, const struct want *want,
                            const struct wants *wants)
{
    FOR_EACH (address, &want->nic->addresses) {
        if (address->address.version == 4 && want_shares_subnet(wants, want, address)) {
            managed->controls |= CONTROL_TUNABLES;
            managed->link.tunables[TUNABLE_ARP_IGNORE] = OWN_ADDRESSES_ONLY;
            managed->link.tunables[TUNABLE_ARP_ANNOUNCE] = BEST_OWN_ADDRESS;
            managed->link.tunables[TUNABLE_RP_FILTER] = LOOSE;
        }
    }
}

static void choose_mode_and_mtu(struct managed_link *managed, const struct want *want,
                                const struct wants *wants, const struct facts *facts)
{
    struct mtu_choice choice = mtu_choose(wants, want, facts);
    enum ipoib_mode mode = mode_choose(want);

    if (mode != IPOIB_UNSET && (want->kind == LINK_IPOIB || want->kind == LINK_PARTITION)) {
        managed->controls |= CONTROL_MODE;
        managed->link.mode = mode;
    }
    if (choice.mtu) {
        managed->controls |= CONTROL_MTU;
        managed->mtu_is_asked = choice.asked;
    }
    managed->link.mtu = choice.mtu;
}

/* What the port refused in this boot is not tried again until the definition changes, or the
 * port turns out to give more after all. */
static void keep_refusals(struct managed_link *managed, const struct managed_link *known,
                          const struct link *now)
{
    if (!known || !now || !now->up) /* one that is down may be another adapter's by now */
        return;
    if (known->mode_refused && now->mode != IPOIB_CONNECTED && managed->controls & CONTROL_MODE &&
        managed->link.mode == IPOIB_CONNECTED) {
        managed->mode_refused = true;
        managed->link.mode = IPOIB_DATAGRAM;
    }
    if (known->mtu_refused && now->mtu <= known->link.mtu &&
        known->mtu_refused == managed->link.mtu && managed->controls & CONTROL_MTU) {
        managed->mtu_refused = known->mtu_refused;
        managed->link.mtu = known->link.mtu;
    }
}

/* A refused MTU is worth another try once any link of the subject changes its mode. */
static void retry_mtus(struct layout *layout, const struct facts *facts)
{
    FOR_EACH (changing, &layout->links) {
        const struct link *now = net_link(facts->net, changing->link.name);

        if (now && now->mode == changing->link.mode &&
            ifname_equal(now->master, changing->link.master))
            continue;
        FOR_EACH (managed, &layout->links) {
            if (managed->mtu_refused && text_equal(managed->owner.text, changing->owner.text)) {
                managed->link.mtu = managed->mtu_refused;
                managed->mtu_refused = 0;
            }
        }
    }
}

static struct link starting_point(const struct want *want, const struct link *now)
{
    struct link link = { .name = want->device, .kind = want->kind, .infiniband = want->infiniband };

    if (now && now->kind == want->kind)
        link = *now;
    else if (want->kind == LINK_PARTITION)
        link = (struct link){ .name = link.name,
                              .kind = link.kind,
                              .infiniband = true,
                              .mode = IPOIB_DATAGRAM,
                              .mtu = LARGEST_DATAGRAM_MTU };
    if (want->parent) {
        link.parent = want->parent->device;
        link.tag = want->nic->tag;
    }
    link.infiniband = want->infiniband;
    return link;
}

/* Lower links first, and members in the order given: the first gives a bond its address. */
static void add_link(struct goal *goal, const struct want *want, const struct facts *facts)
{
    const struct managed_link *known = layout_link(facts->ledger, want->device);
    const struct link *now = net_link(facts->net, want->device);
    struct managed_link managed = {
        .link = starting_point(want, now),
        .nic = label_of(want->nic->name),
        .owner = label_of(want_top(want)->nic->name),
        .described = want_is_virtual(want),
        .commanded = strlist_has(&facts->order->commanded, want->nic->name),
        .made = want_is_ours(want, facts),
        .install = want->install && !want_is_virtual(want) && !want->infiniband && !want->master &&
                   (facts->order->install_nic || (known && known->install)),
        .transient = want_top(want)->nic->params.at_boot == CHOICE_NO,
    };

    if (layout_link(&goal->layout, want->device))
        return;
    FOR_EACH (name, &want->nic->lower)
        add_link(goal, wants_named(&goal->wants, *name), facts);
    managed.before = state_before(&managed.link, known);
    managed.link.up = true;
    if (want->master) {
        managed.controls |= CONTROL_MASTER;
        managed.link.master = want->master->device;
    }
    if (want->kind == LINK_BOND)
        choose_bond_options(&managed, want, known, &goal->wants);
    choose_tunables(&managed, want, &goal->wants);
    choose_mode_and_mtu(&managed, want, &goal->wants, facts);
    keep_refusals(&managed, known, now);
    link_let_go(&managed, known);
    *APPEND(&goal->layout.links) = managed;
}

void goal_add_links(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (want, &goal->wants)
        if (want_is_ready(want) && !want->master)
            add_link(goal, want, facts);
    retry_mtus(&goal->layout, facts);
}
