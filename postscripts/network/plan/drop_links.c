/* Adds to the desired state the removal of links and settings that are no longer defined. */
#include "common/text.h"
#include "postscripts/network/plan/desired_state.h"

static bool is_in_scope(const struct net_options *opts, bool infiniband, const char *name)
{
    return opts->scope & (infiniband ? SCOPE_INFINIBAND : SCOPE_ETHERNET) &&
           (!opts->only.count || strlist_has(&opts->only, name));
}

static bool is_claimed(const struct nic_bindings *bindings, struct ifname device)
{
    FOR_EACH (binding, bindings)
        if (binding->needed && ifname_equal(binding->device, device))
            return true;
    return false;
}

static bool is_dropped(const struct desired_state *desired, const struct plan_input *input,
                       const struct managed_link *known)
{
    const struct nic_binding *binding = bindings_named(&desired->bindings, known->nic.text);
    const struct nic_binding *owner = bindings_named(&desired->bindings, known->owner.text);

    /* A NIC that is defined but cannot be configured in this run keeps all that it has, including
     * its members. */
    if (known->install || is_claimed(&desired->bindings, known->link.name) ||
        (binding && binding->needed && !binding_is_ready(binding)) ||
        (owner && owner->needed && !binding_is_ready(owner)))
        return false;
    return is_in_scope(input->opts, known->link.infiniband, known->owner.text);
}

const struct link *link_foreign_user(const struct desired_state *desired,
                                     const struct plan_input *input, struct ifname name)
{
    FOR_EACH (link, &input->net->links) {
        const struct managed_link *known = net_config_link(input->ledger, link->name);
        bool handled = net_config_link(&desired->config, link->name) ||
                       (known && is_dropped(desired, input, known));

        if ((ifname_equal(link->parent, name) || ifname_equal(link->master, name)) && !handled)
            return link;
    }
    return NULL;
}

/* True if the link has an unmanaged address or direct route. A route with a gateway does not count,
 * because it cannot exist without our address. */
static bool has_foreign_object(const struct plan_input *input, struct ifname name)
{
    FOR_EACH (object, &input->net->objects)
        if ((object->kind == NET_OBJECT_ADDRESS || !object->via.version) && !object->automatic &&
            ifname_equal(object->link, name) && !net_config_object(input->ledger, object))
            return true;
    return false;
}

/* True if anything unmanaged depends on the link, or on one of our links above it. */
static bool serves_others(const struct desired_state *desired, const struct plan_input *input,
                          struct ifname name)
{
    const struct link *self = net_link(input->net, name);

    if (has_foreign_object(input, name) || link_foreign_user(desired, input, name))
        return true;
    FOR_EACH (link, &input->net->links) {
        const struct managed_link *known = net_config_link(input->ledger, link->name);
        bool above =
            ifname_equal(link->parent, name) || (self && ifname_equal(self->master, link->name));

        if (above && known && is_dropped(desired, input, known) &&
            serves_others(desired, input, link->name))
            return true;
    }
    return false;
}

static void drop_link(struct desired_state *desired, const struct plan_input *input,
                      const struct managed_link *known)
{
    const struct link *now = net_link(input->net, known->link.name);
    struct managed_link managed = { .link = now ? *now : known->link,
                                    .nic = known->nic,
                                    .owner = known->owner,
                                    .dropped = true,
                                    .absent = !now };

    if (now && serves_others(desired, input, now->name)) {
        if (known->described)
            desired_add_diagnostic(desired, known->owner.text, MESSAGE_WARNING,
                                   "%s is no longer defined, but it stays, because an unmanaged "
                                   "address, route or link depends on it",
                                   now->name.text);
        managed.link.mtu = 0;
    } else if (now) {
        managed.absent = known->described && now->kind == known->link.kind;
        managed.link.up = now->up && known->before.up;
        managed.link.mtu = 0;
        link_unmanage(&managed, known);
        if (ifname_is_set(now->master) && !ifname_is_set(managed.link.master))
            managed.link.up = known->before.up;
    }
    *APPEND(&desired->config.links) = managed;
}

/* Implements -r. Bridges and unknown kinds of links are skipped, because they belong to containers
 * and virtual machines. */
static void strip_undefined(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (object, &input->net->objects) {
        const struct link *link = net_link(input->net, object->link);
        const struct managed_link *managed = net_config_link(&desired->config, object->link);
        const struct nic_binding *binding = bindings_named(&desired->bindings, object->link.text);

        if ((binding && (binding->nic->type == NIC_UNUSED || binding->nic->type == NIC_BMC ||
                         binding->nic->custom_script)) ||
            (input->opts->only.count && !strlist_has(&input->opts->only, object->link.text)))
            continue;
        if (object->kind != NET_OBJECT_ADDRESS || object->automatic || !link ||
            link->kind == LINK_OTHER || link->kind == LINK_BRIDGE ||
            is_claimed(&desired->bindings, link->name) ||
            !(input->opts->scope & (link->infiniband ? SCOPE_INFINIBAND : SCOPE_ETHERNET)) ||
            mgmt_path_uses(&desired->bindings.path, input->net, link->name))
            continue;
        net_config_remove(&desired->config, object,
                          managed ? managed->owner : label_of(link->name.text));
    }
}

void desired_drop_links(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (known, &input->ledger->links)
        if (is_dropped(desired, input, known))
            drop_link(desired, input, known);
    if (input->opts->remove_undefined && !ifname_is_set(desired->bindings.path.in) &&
        !ifname_is_set(desired->bindings.path.out))
        desired_add_diagnostic(
            desired, "-r", MESSAGE_FAILURE,
            "the install NIC is not known, so nothing is removed; set IPADDR or MASTER_IP");
    else if (input->opts->remove_undefined)
        strip_undefined(desired, input);
}
