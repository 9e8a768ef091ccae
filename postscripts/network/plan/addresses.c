/* Adds the addresses of the managed links to the desired state. */
#include "common/text.h"
#include "postscripts/network/plan/desired_state.h"

bool desired_reaches(const struct desired_state *desired, struct ifname link,
                     const struct address *address)
{
    FOR_EACH (managed, &desired->config.objects)
        if (managed->object.kind == NET_OBJECT_ADDRESS && !managed->absent &&
            ifname_equal(managed->object.link, link) &&
            subnet_contains(&managed->object.subnet, address))
            return true;
    return false;
}

/* True if the link already has one of Railyard's addresses in the subnet. Any other address in that
 * subnet was then added on purpose, and stays. */
static bool holds_own_address(const struct desired_state *desired, const struct plan_input *input,
                              const struct net_object *wanted)
{
    FOR_EACH (object, &input->net->objects) {
        const struct managed_object *managed = net_config_object(&desired->config, object);

        if (object->kind == NET_OBJECT_ADDRESS && ifname_equal(object->link, wanted->link) &&
            subnet_contains(&wanted->subnet, &object->subnet.address) &&
            ((managed && !managed->absent) || net_config_object(input->ledger, object)))
            return true;
    }
    return false;
}

/* Removes what conflicts with a wanted address: the same address on another link or with another
 * prefix length, and stray addresses in its subnet. */
static void clear_the_way(struct desired_state *desired, const struct plan_input *input,
                          const struct net_object *wanted, struct label owner)
{
    const struct address *address = &wanted->subnet.address;
    bool absent = !holds_own_address(desired, input, wanted);

    /* With the management node's address, the node would send that traffic to itself, whatever its
     * routes say. */
    if ((address_equal(address, &input->opts->master) ||
         address_equal(address, &input->opts->site_master)) &&
        !net_find_object(input->net, wanted))
        desired_add_diagnostic(desired, owner.text, MESSAGE_FAILURE,
                               "%s is the management node's address", address_text(address).text);

    FOR_EACH (object, &input->net->objects) {
        const struct managed_link *holder = net_config_link(&desired->config, object->link);
        bool same = address_equal(&object->subnet.address, &wanted->subnet.address);
        bool here = ifname_equal(object->link, wanted->link);

        if (object->kind != NET_OBJECT_ADDRESS || object->automatic ||
            net_object_equal(object, wanted))
            continue;
        /* if that link fails to give it up, this one must not take it */
        if (same && holder && !here)
            *APPEND(&desired->needs) = (struct need){ owner, holder->owner };
        if (same && !holder && !net_config_object(&desired->config, object))
            desired_add_diagnostic(
                desired, owner.text, MESSAGE_FAILURE,
                "%s is already on %s, which this run does not configure; remove it there",
                address_text(&object->subnet.address).text, object->link.text);
        else if (holder && (same || (absent && here &&
                                     subnet_contains(&wanted->subnet, &object->subnet.address))))
            net_config_remove(&desired->config, object, holder->owner);
    }
}

static void add_wanted(struct desired_state *desired, const struct nic_binding *binding)
{
    struct label owner = label_of(binding_top(binding)->nic->name);

    if (binding->master && binding->nic->addresses.count) {
        desired_add_diagnostic(desired, owner.text, MESSAGE_WARNING,
                               "nicips.%s has no effect, since it is a member of %s",
                               binding->nic->name, binding->master->nic->name);
        return;
    }
    FOR_EACH (address, &binding->nic->addresses)
        net_config_add(&desired->config,
                       &(struct net_object){ NET_OBJECT_ADDRESS, binding->device, *address }, owner,
                       ORIGIN_NIC);
}

/* Removes the addresses, rules and routes that the ledger lists for a managed link, unless they are
 * still wanted. */
static void remove_known(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (known, &input->ledger->objects) {
        const struct managed_link *managed = net_config_link(&desired->config, known->object.link);

        if (managed && known->origin != ORIGIN_ROUTES)
            net_config_remove(&desired->config, &known->object, managed->owner);
    }
}

static void keep_foreign(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (object, &input->net->objects) {
        const struct managed_link *managed = net_config_link(&desired->config, object->link);
        const struct link *now = net_link(input->net, object->link);

        if (object->kind != NET_OBJECT_ADDRESS || object->automatic || !managed || !now ||
            managed->absent || net_config_object(&desired->config, object))
            continue;
        if (ifname_is_set(managed->link.master) && !ifname_equal(managed->link.master, now->master))
            net_config_remove(&desired->config, object, managed->owner);
        else
            net_config_add(&desired->config, object, managed->owner, ORIGIN_FOREIGN);
    }
}

void desired_add_addresses(struct desired_state *desired, const struct plan_input *input)
{
    size_t first = desired->config.objects.count, end;

    FOR_EACH (binding, &desired->bindings)
        if (binding_is_ready(binding))
            add_wanted(desired, binding);
    end = desired->config.objects.count;
    for (size_t i = first; i < end; i++) {
        struct managed_object wanted = desired->config.objects.items[i];

        clear_the_way(desired, input, &wanted.object, wanted.owner);
    }
    remove_known(desired, input);
    keep_foreign(desired, input);
}
