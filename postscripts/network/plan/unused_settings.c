/* Warns of each setting in a NIC's definition that is valid, but does not apply to that NIC. */
#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/plan/desired_state.h"

static void warn(struct desired_state *desired, const struct nic_binding *binding, const char *key,
                 const char *reason)
{
    desired_add_diagnostic(desired, binding_top(binding)->nic->name, MESSAGE_WARNING,
                           "nicextraparams.%s: %s has no effect, since %s", binding->nic->name, key,
                           reason);
}

static void check_kind(struct desired_state *desired, const struct nic_binding *binding)
{
    enum { FAIL_OVER_ACTIVE = 1 };
    const struct nic_params *params = &binding->nic->params;
    bool is_bond = binding->nic->type == NIC_BOND;

    if (params->mode != IPOIB_UNSET && !binding->infiniband)
        warn(desired, binding, "the IPoIB mode", "the NIC is not InfiniBand");
    if ((params->hca || params->guid) && binding_is_virtual(binding))
        warn(desired, binding, params->hca ? "HCA" : "GUID", "only a port can be selected");
    for (int i = 0; !is_bond && i < BOND_OPTION_COUNT; i++)
        if (bond_option_is_given(&params->bond, i))
            warn(desired, binding, bond_option_info[i].name,
                 "nictypes does not make the NIC a bond");
    if (*params->bond.primary &&
        !(is_bond && strlist_has(&binding->nic->lower, params->bond.primary)))
        warn(desired, binding, "primary",
             is_bond ? "it is not in nicdevices" : "nictypes does not make the NIC a bond");
    if (is_bond && binding->infiniband && bond_option_is_given(&params->bond, BOND_FAIL_OVER_MAC) &&
        params->bond.values[BOND_FAIL_OVER_MAC] != FAIL_OVER_ACTIVE)
        warn(desired, binding, "fail_over_mac", "a bond of InfiniBand ports always uses 'active'");
}

static void check_member(struct desired_state *desired, const struct nic_binding *binding)
{
    static const char reason[] = "a member follows its bond or bridge";
    const struct nic_params *own = &binding->nic->params, *top = &binding_top(binding)->nic->params;
    const struct managed_link *managed = net_config_link(&desired->config, binding->device);

    if (own->optional && !top->optional)
        warn(desired, binding, "OPTIONAL", reason);
    if (own->at_boot != CHOICE_UNSET && (own->at_boot == CHOICE_NO) != (top->at_boot == CHOICE_NO))
        warn(desired, binding, "ONBOOT", reason);
    if (own->mtu && managed && own->mtu != managed->link.mtu && own->mtu != managed->mtu_refused)
        warn(desired, binding, "MTU", reason);
}

/* Returns the reason why the NIC's own gateway is not that of the default route, or NULL. */
static const char *gateway_obstacle(const struct desired_state *desired,
                                    const struct nic_binding *binding,
                                    const struct net_options *opts)
{
    const struct nic_params *params = &binding->nic->params;
    bool is_reached = false;

    FOR_EACH (address, &binding->nic->addresses)
        is_reached = is_reached || (subnet_contains(address, &params->gateway) &&
                                    !address_equal(&address->address, &params->gateway));
    if (!is_reached || binding->master)
        return "it is not another host in a subnet of the NIC";
    if (params->default_route == CHOICE_NO)
        return "the NIC has DEFROUTE=no";
    return bindings_default_route(&desired->bindings, opts, params->gateway.version) == binding
               ? NULL
               : "another NIC has the default route";
}

static void check_routing(struct desired_state *desired, const struct nic_binding *binding,
                          const struct net_options *opts)
{
    const struct nic_params *params = &binding->nic->params;
    const struct nic_binding *first = bindings_default_route(&desired->bindings, opts, 4),
                             *second = bindings_default_route(&desired->bindings, opts, 6);
    const char *obstacle =
        params->gateway.version ? gateway_obstacle(desired, binding, opts) : NULL;

    if (obstacle)
        warn(desired, binding, "GATEWAY", obstacle);
    else if (params->default_route == CHOICE_YES && binding != first && binding != second)
        warn(desired, binding, "DEFROUTE=yes",
             first && first->nic->params.default_route == CHOICE_YES
                 ? "another NIC has it too"
                 : "the NIC has no gateway in its subnet");
}

/* An idle NIC that has a network is a failure. verify.c reports that, so that the address which the
 * NIC had before is still removed. */
void desired_report_unused(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (binding, &desired->bindings) {
        const struct nic *nic = binding->nic;

        if (binding->idle && !nic->network)
            desired_add_diagnostic(desired, nic->name,
                                   nic->has_params ? MESSAGE_WARNING : MESSAGE_NOTE,
                                   "not configured, since it has no address%s",
                                   nic->has_params ? "; its nicextraparams have no effect" : "");
        if (!binding_is_ready(binding))
            continue;
        check_kind(desired, binding);
        check_routing(desired, binding, input->opts);
        if (binding->master)
            check_member(desired, binding);
    }
}
