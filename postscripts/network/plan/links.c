/* Adds the link of each selected NIC to the desired state, with its mode, MTU, master, bond options
 * and tunables. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/plan/desired_state.h"
#include "postscripts/network/plan/mtu.h"

enum { USUAL_MIIMON = 100, LOOSE = 2, OWN_ADDRESSES_ONLY = 1, BEST_OWN_ADDRESS = 2 };

static unsigned mtu_before(const struct link *before, enum ipoib_mode mode)
{
    if (mode == IPOIB_UNSET || mode == before->mode)
        return before->mtu;
    return mode == IPOIB_CONNECTED ? CONNECTED_MTU : LARGEST_DATAGRAM_MTU;
}

void link_unmanage(struct managed_link *managed, const struct managed_link *known)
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

/* Returns the link as it would be without Railyard. The ledger has the earlier values of the
 * settings that Railyard controls; the other settings are taken as they are now. */
static struct link state_before(const struct link *now, const struct managed_link *known)
{
    struct managed_link restored = { .link = *now };

    link_unmanage(&restored, known);
    if (known && known->controls & (CONTROL_MODE | CONTROL_MTU)) { /* the mode affects the MTU */
        restored.link.mode = known->before.mode;
        restored.link.mtu = known->before.mtu;
    }
    restored.link.up = known ? known->before.up : now->up;
    return restored.link;
}

static void choose_bond_options(struct managed_link *managed, const struct nic_binding *binding,
                                const struct managed_link *known,
                                const struct nic_bindings *bindings)
{
    struct bond_options given = binding->nic->params.bond, *options = &managed->link.bond;
    const struct nic_binding *primary = bindings_named(bindings, given.primary);
    unsigned ours = managed->made ? ~0U : known ? known->link.bond.given : 0;

    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        if (i == BOND_FAIL_OVER_MAC && binding->infiniband) /* the kernel decides it */
            continue;
        if (bond_option_is_given(&given, i))
            options->values[i] = given.values[i];
        else if (i == BOND_MODE && ours & 1U << i)
            options->values[i] = binding->infiniband ? BOND_ACTIVE_BACKUP : BOND_LACP;
        else if (ours & 1U << i)
            options->values[i] = i == BOND_MIIMON ? USUAL_MIIMON : 0;
    }
    options->given = given.given;
    if (primary || managed->made)
        memcpy(options->primary, (primary ? primary->device : (struct ifname){ 0 }).text,
               sizeof(options->primary));
}

static void choose_tunables(struct managed_link *managed, const struct nic_binding *binding,
                            const struct nic_bindings *bindings)
{
    FOR_EACH (address, &binding->nic->addresses) {
        if (address->address.version == 4 && binding_shares_subnet(bindings, binding, address)) {
            managed->controls |= CONTROL_TUNABLES;
            managed->link.tunables[TUNABLE_ARP_IGNORE] = OWN_ADDRESSES_ONLY;
            managed->link.tunables[TUNABLE_ARP_ANNOUNCE] = BEST_OWN_ADDRESS;
            managed->link.tunables[TUNABLE_RP_FILTER] = LOOSE;
        }
    }
}

static void choose_mode_and_mtu(struct managed_link *managed, const struct nic_binding *binding,
                                const struct nic_bindings *bindings, const struct plan_input *input)
{
    struct mtu_choice choice = mtu_choose(bindings, binding, input);
    enum ipoib_mode mode = mode_choose(binding);

    if (mode != IPOIB_UNSET && link_ops(binding->kind)->is_ipoib) {
        managed->controls |= CONTROL_MODE;
        managed->link.mode = mode;
    }
    if (choice.mtu) {
        managed->controls |= CONTROL_MTU;
        managed->mtu_is_asked = choice.asked;
    }
    managed->link.mtu = choice.mtu;
}

/* A mode or MTU that the port refused in this boot is not tried again, unless the definition
 * changes or the port turns out to support more after all. */
static void keep_refusals(struct managed_link *managed, const struct managed_link *known,
                          const struct link *now)
{
    if (!known || !now || !now->up) /* a link that is down may belong to a new adapter */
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

/* Tries a refused MTU again if any link of the same resource is new, or changes its mode or its
 * master. */
static void retry_mtus(struct net_config *config, const struct plan_input *input)
{
    FOR_EACH (changing, &config->links) {
        const struct link *now = net_link(input->net, changing->link.name);

        if (now && now->mode == changing->link.mode &&
            ifname_equal(now->master, changing->link.master))
            continue;
        FOR_EACH (managed, &config->links) {
            if (managed->mtu_refused && text_equal(managed->owner.text, changing->owner.text)) {
                managed->link.mtu = managed->mtu_refused;
                managed->mtu_refused = 0;
            }
        }
    }
}

static struct link starting_point(const struct nic_binding *binding, const struct link *now)
{
    struct link link = { .name = binding->device,
                         .kind = binding->kind,
                         .mode = link_ops(binding->kind)->initial_mode,
                         .mtu = link_ops(binding->kind)->initial_mtu };

    if (now && now->kind == binding->kind)
        link = *now;
    if (binding->parent) {
        link.parent = binding->parent->device;
        link.tag = binding->nic->tag;
    }
    link.infiniband = binding->infiniband;
    return link;
}

/* Adds the NIC's link after the links below it. Members are added in the order of nicdevices,
 * because a bond takes its hardware address from the first. */
static void add_link(struct desired_state *desired, const struct nic_binding *binding,
                     const struct plan_input *input)
{
    const struct managed_link *known = net_config_link(input->ledger, binding->device);
    const struct link *now = net_link(input->net, binding->device);
    struct managed_link managed = {
        .link = starting_point(binding, now),
        .nic = label_of(binding->nic->name),
        .owner = label_of(binding_top(binding)->nic->name),
        .described = binding_is_virtual(binding),
        .commanded = strlist_has(&input->opts->commanded, binding->nic->name),
        .made = binding_is_ours(binding, input),
        .install = binding->install && !binding_is_virtual(binding) && !binding->infiniband &&
                   !binding->master && (input->opts->install_nic || (known && known->install)),
        .transient = binding_top(binding)->nic->params.at_boot == CHOICE_NO,
    };

    if (net_config_link(&desired->config, binding->device))
        return;
    FOR_EACH (name, &binding->nic->lower)
        add_link(desired, bindings_named(&desired->bindings, *name), input);
    managed.before = state_before(&managed.link, known);
    managed.link.up = true;
    if (binding->master) {
        managed.controls |= CONTROL_MASTER;
        managed.link.master = binding->master->device;
    }
    if (binding->kind == LINK_BOND)
        choose_bond_options(&managed, binding, known, &desired->bindings);
    choose_tunables(&managed, binding, &desired->bindings);
    choose_mode_and_mtu(&managed, binding, &desired->bindings, input);
    keep_refusals(&managed, known, now);
    link_unmanage(&managed, known);
    *APPEND(&desired->config.links) = managed;
}

void desired_add_links(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (binding, &desired->bindings)
        if (binding_is_ready(binding) && !binding->master)
            add_link(desired, binding, input);
    retry_mtus(&desired->config, input);
}
