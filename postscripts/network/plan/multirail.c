/* Adds a routing table and a source rule to the desired state for each NIC that shares its subnet
 * with another. */
#include "postscripts/network/plan/desired_state.h"

enum { FIRST_RAIL_TABLE = 20000, RAIL_TABLES = 10000, RAIL_RULE_PRIORITY = 32000 };

bool binding_shares_subnet(const struct nic_bindings *bindings, const struct nic_binding *binding,
                           const struct subnet *address)
{
    FOR_EACH (other, bindings)
        if (other != binding && other->needed)
            FOR_EACH (theirs, &other->nic->addresses)
                if (subnet_overlaps(theirs, address))
                    return true;
    return false;
}

/* The number of the table comes from a hash of the NIC's name, so that a rail keeps its table when
 * other rails are added or removed. */
static unsigned name_number(const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash % RAIL_TABLES;
}

static unsigned table_of(const struct nic_bindings *bindings, const struct nic_binding *binding)
{
    unsigned number = name_number(binding->nic->name), table = FIRST_RAIL_TABLE + number;

    for (const struct nic_binding *earlier = bindings->items; earlier < binding; earlier++)
        if (name_number(earlier->nic->name) == number)
            table += RAIL_TABLES;
    return table;
}

/* With only the main table, all traffic to a shared subnet would leave through one rail. */
static void add_rail_routes(struct desired_state *desired, const struct nic_binding *binding)
{
    struct label owner = label_of(binding->nic->name);

    FOR_EACH (address, &binding->nic->addresses) {
        struct net_object route = route_object(binding->device, *address, NULL);
        struct net_object rule = { NET_OBJECT_RULE,
                                   binding->device,
                                   { address->address,
                                     (unsigned char)(8 * address_size(&address->address)) },
                                   .metric = RAIL_RULE_PRIORITY };

        if (!binding_shares_subnet(&desired->bindings, binding, address))
            continue;
        route.table = rule.table = table_of(&desired->bindings, binding);
        net_config_add(&desired->config, &route, owner, ORIGIN_NIC);
        net_config_add(&desired->config, &rule, owner, ORIGIN_NIC);
    }
}

void desired_add_rail_tables(struct desired_state *desired)
{
    FOR_EACH (binding, &desired->bindings)
        if (binding_is_ready(binding) && !binding->master)
            add_rail_routes(desired, binding);
}
