#include "postscripts/network/plan/nic_bindings.h"

#include <string.h>

#include "common/text.h"

struct nic_binding *bindings_named(const struct nic_bindings *bindings, const char *name)
{
    FOR_EACH (binding, bindings)
        if (text_equal(binding->nic->name, name))
            return binding;
    return NULL;
}

bool binding_is_ready(const struct nic_binding *binding)
{
    return binding->selected && !binding->nic->faults.count && !binding->waits_for;
}

const struct nic_binding *binding_top(const struct nic_binding *binding)
{
    while (binding->master)
        binding = binding->master;
    return binding;
}

bool binding_is_virtual(const struct nic_binding *binding)
{
    return nic_is_virtual(binding->nic);
}

bool binding_is_ours(const struct nic_binding *binding, const struct plan_input *input)
{
    const struct managed_link *known = net_config_link(input->ledger, binding->device);
    const struct link *link = net_link(input->net, binding->device);

    if (!binding_is_virtual(binding) || !link || known)
        return binding_is_virtual(binding) && (!link || known->made);
    /* Loading the bonding driver creates an empty bond0. Nobody owns that, so it counts as ours. */
    FOR_EACH (member, &input->net->links)
        if (ifname_equal(member->master, link->name))
            return false;
    return link->kind == LINK_BOND;
}

/* Adds the members and parents that are not defined as NICs themselves. */
static void add_lower_nics(struct nics *nics)
{
    for (size_t upper = 0; upper < nics->count; upper++) {
        for (size_t i = 0; i < nics->items[upper].lower.count; i++) {
            const char *name = nics->items[upper].lower.items[i];
            bool under_partition = nics->items[upper].type == NIC_INFINIBAND;
            struct nic *lower = nics_find(nics, name);

            if (!lower) {
                lower = APPEND(nics);
                lower->name = xstrdup(name);
            }
            if (under_partition && lower->type == NIC_UNTYPED)
                lower->type = NIC_INFINIBAND;
        }
    }
}

static bool is_lower_of_any(const struct nics *nics, const char *name)
{
    FOR_EACH (nic, nics)
        if (strlist_has(&nic->lower, name))
            return true;
    return false;
}

static struct nic *master_of(const struct nics *nics, const char *name)
{
    FOR_EACH (nic, nics)
        if ((nic->type == NIC_BOND || nic->type == NIC_BRIDGE) && strlist_has(&nic->lower, name) &&
            !nic->faults.count)
            return nic;
    return NULL;
}

static bool is_defined_anywhere(const struct nics *nics, const struct address *ip)
{
    FOR_EACH (nic, nics)
        FOR_EACH (address, &nic->addresses)
            if (address_equal(&address->address, ip) && !master_of(nics, nic->name))
                return true;
    return false;
}

/* With -s, the install NIC or the bond over it gets the node's ip as a static address, unless
 * nicips says otherwise. Later runs keep that address even without -s. */
static void add_install_address(struct nic_bindings *bindings, const struct plan_input *input)
{
    const struct net_options *opts = input->opts;
    struct ifname name = ifname_is_set(bindings->path.in) ? bindings->path.in : bindings->path.out;
    const struct address *ip = opts->ip.version ? &opts->ip : &opts->here;
    const struct network *network = networks_containing(&opts->networks, ip);
    const struct managed_link *known = net_config_link(input->ledger, name);
    struct nic *nic = nics_find(&bindings->nics, name.text), *top = NULL;
    bool kept = false;

    for (struct nic *upper = master_of(&bindings->nics, name.text); upper;
         upper = master_of(&bindings->nics, upper->name))
        nic = top = upper;
    /* A run that takes over the link must keep the address at which the node is reached. */
    if (known && known->install)
        kept = true;
    else if (nic && !top && ifname_is_set(bindings->path.in) && address_equal(ip, &opts->here))
        kept = nic->tag || nic->type == NIC_BOND || nic->type == NIC_BRIDGE;
    if (!ifname_is_set(name) || !(opts->install_nic || (opts->keeps_ip && top) || kept) ||
        (nic && (nic->addresses.count || nic->faults.count)) ||
        is_defined_anywhere(&bindings->nics, ip))
        return;
    if (!nic) {
        nic = APPEND(&bindings->nics);
        nic->name = xstrdup(name.text);
    }
    if (!network) {
        nic_add_fault(nic, NIC_FAULT_NO_NETWORK,
                      "it should get the node's address, but the node has no ip or no network "
                      "contains it; define both");
        return;
    }
    *APPEND(&nic->addresses) = (struct subnet){ *ip, network->subnet.prefix };
    nic->mtu = nic->mtu ? nic->mtu : network->mtu;
}

/* True if niccustomscripts names a script of the site. Sites also name xCAT's own scripts there,
 * such as configeth, and the built-in does that work anyway. */
static bool has_own_script(const struct nic *nic)
{
    char *name = nic->custom_script
                     ? xstrndup(nic->custom_script, strcspn(nic->custom_script, TEXT_BLANKS))
                     : NULL;
    bool own = name && !builtin_find(name);

    free(name);
    return own;
}

/* Leaves a NIC to its own script. For the rest of the planning, it counts as not defined. */
static void leave_to_script(struct nic_binding *binding, const struct net_options *opts)
{
    struct nic *nic = binding->nic;

    binding->custom =
        opts->scope & (nic->type == NIC_INFINIBAND ? SCOPE_INFINIBAND : SCOPE_ETHERNET) &&
        (!opts->only.count || strlist_has(&opts->only, nic->name));
    nic->addresses.count = 0;
    nic->type = NIC_UNUSED;
    nic->tag = 0;
    strlist_free(&nic->lower);
    strlist_free(&nic->params.unknown);
}

static void check_definition(struct nic_binding *binding, const struct net_options *opts)
{
    struct nic *nic = binding->nic;
    const char *conflict = pairs_get(&opts->conflicts, nic->name);

    if (conflict)
        nic_add_fault(nic, NIC_FAULT_DUPLICATE, "%s", conflict);
    if (has_own_script(nic))
        leave_to_script(binding, opts);
    if (nic->type == NIC_OVS_BRIDGE)
        nic_add_fault(nic, NIC_FAULT_STACK, "Open vSwitch bridges are not supported");
    else if (nic->lower.count && !binding_is_virtual(binding) && !nic->faults.count)
        nic_add_fault(nic, NIC_FAULT_STACK,
                      "it has nicdevices, so nictypes.%s must be bond, vlan or bridge", nic->name);
    binding->needed = nic->type != NIC_BMC && nic->type != NIC_UNUSED &&
                      (nic->addresses.count || nic->faults.count || binding_is_virtual(binding));
}

/* Calls "visit" for each pair of a NIC and one directly below it, and repeats that until no call
 * reports a change. */
static void spread(struct nic_bindings *bindings,
                   bool (*visit)(struct nic_binding *upper, struct nic_binding *lower))
{
    for (bool news = true; news;) {
        news = false;
        FOR_EACH (upper, bindings)
            FOR_EACH (name, &upper->nic->lower)
                news = visit(upper, bindings_named(bindings, *name)) || news;
    }
}

static bool raise_flag(bool *flag, bool condition)
{
    bool news = condition && !*flag;

    *flag = *flag || condition;
    return news;
}

static bool spread_need(struct nic_binding *upper, struct nic_binding *lower)
{
    return raise_flag(&lower->needed, upper->needed);
}

/* A fault spreads to the NICs above, and to the members below, so that a stack is skipped as a
 * whole. */
static bool spread_fault(struct nic_binding *upper, struct nic_binding *lower)
{
    if (lower->nic->faults.count && !upper->nic->faults.count)
        nic_add_fault(upper->nic, NIC_FAULT_STACK, "it needs %s, which failed", lower->nic->name);
    else if (upper->nic->faults.count && !lower->nic->faults.count && nic_has_members(upper->nic))
        nic_add_fault(lower->nic, NIC_FAULT_STACK, "it belongs to %s, which failed",
                      upper->nic->name);
    else
        return false;
    return true;
}

static bool connect_stack(struct nic_binding *upper, struct nic_binding *lower)
{
    bool sound = !upper->nic->faults.count;

    if (nic_has_members(upper->nic))
        lower->master = sound ? upper : NULL;
    else
        upper->parent = sound ? lower : NULL;
    return false;
}

static bool spread_class(struct nic_binding *upper, struct nic_binding *lower)
{
    return raise_flag(&upper->infiniband, lower->infiniband && upper->nic->type == NIC_BOND);
}

static bool spread_wait(struct nic_binding *upper, struct nic_binding *lower)
{
    if (lower->waits_for && !upper->waits_for)
        upper->waits_for = lower->waits_for;
    else if (upper->waits_for && !lower->waits_for && nic_has_members(upper->nic))
        lower->waits_for = upper->waits_for;
    else
        return false;
    return true;
}

static bool spread_selection(struct nic_binding *upper, struct nic_binding *lower)
{
    return raise_flag(&lower->selected, upper->selected) ||
           raise_flag(&upper->selected, lower->selected && nic_has_members(upper->nic));
}

/* A NIC with neither a type nor a device is in both scopes, because it may be a rail whose driver
 * has not loaded yet. */
static unsigned scope_of(const struct nic_binding *binding)
{
    if (binding->nic->type == NIC_UNTYPED && !binding->infiniband &&
        !ifname_is_set(binding->device) && !binding->master)
        return SCOPE_INFINIBAND | SCOPE_ETHERNET;
    return binding->infiniband ? SCOPE_INFINIBAND : SCOPE_ETHERNET;
}

static bool is_asked_for(const struct nic_binding *binding, const struct plan_input *input,
                         const struct nic_bindings *bindings)
{
    const struct net_options *opts = input->opts;
    const struct managed_link *known = net_config_link(input->ledger, binding->device);

    if (binding->install && opts->install_nic &&
        (!opts->only.count || strlist_has(&opts->only, binding->nic->name)))
        return true;
    if (!(opts->scope & scope_of(binding)) ||
        (opts->only.count && !strlist_has(&opts->only, binding->nic->name)))
        return false;
    /* As in xCAT, an install NIC that is a plain Ethernet port is configured only with -s. */
    return !binding->install || binding->infiniband || binding_is_virtual(binding) ||
           (known && !known->install) || is_lower_of_any(&bindings->nics, binding->nic->name);
}

static void select_bindings(struct nic_bindings *bindings, const struct plan_input *input)
{
    FOR_EACH (binding, bindings) {
        binding->install =
            ifname_is_set(binding->device) &&
            ifname_equal(binding->device,
                         ifname_is_set(bindings->path.in) ? bindings->path.in : bindings->path.out);
        binding->selected = binding->needed && is_asked_for(binding, input, bindings);
        binding->idle = !binding->needed && !binding->install && binding->nic->type != NIC_BMC &&
                        binding->nic->type != NIC_UNUSED && !input->opts->only.count &&
                        input->opts->scope & scope_of(binding);
        if (binding->needed && !ifname_is_set(binding->device) && !binding_is_virtual(binding))
            binding->waits_for = binding;
    }
    spread(bindings, spread_selection);
    spread(bindings, spread_wait);
}

int bindings_find(struct nic_bindings *bindings, const struct plan_input *input, struct error *err)
{
    const struct net_options *opts = input->opts;
    struct nic_attributes attributes = { opts->ips,         opts->types,   opts->networks_of_nics,
                                         opts->extraparams, opts->devices, opts->customscripts };

    *bindings =
        (struct nic_bindings){ .path = mgmt_path_find(input->net, &opts->here, &opts->master) };
    if (nics_resolve(&attributes, &opts->networks, &bindings->nics, err) < 0)
        return -1;
    add_install_address(bindings, input);
    add_lower_nics(&bindings->nics);
    FOR_EACH (nic, &bindings->nics)
        APPEND(bindings)->nic = nic;
    FOR_EACH (binding, bindings)
        check_definition(binding, opts);
    spread(bindings, spread_need);
    spread(bindings, spread_fault);
    spread(bindings, connect_stack);
    bindings_match_devices(bindings, input);
    spread(bindings, spread_fault);
    spread(bindings, connect_stack);
    spread(bindings, spread_class);
    select_bindings(bindings, input);
    return 0;
}

void bindings_free(struct nic_bindings *bindings)
{
    nics_free(&bindings->nics);
    free(bindings->items);
    *bindings = (struct nic_bindings){ 0 };
}
