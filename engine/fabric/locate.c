/* locate.c - matches the adapters' ports to the nodes' rails, and the groups of rails to fabrics.
 *
 * A description such as "n8 mlx5_1" names a node and an adapter, but not a NIC. The steps go from
 * the surest evidence to the weakest, and each takes only what the earlier ones have left. */
#include <string.h>

#include "common/text.h"
#include "engine/fabric/node_rails.h"

/* A port whose description names a defined node. */
struct described_port {
    struct fabric *fabric;
    struct fabric_port *port;
    const char *adapter;
};

struct described_ports {
    struct described_port *items;
    size_t count;
};

struct named_host {
    const char *name;
    struct rail_node *node; /* NULL if several nodes have this short name */
    struct described_ports ports;
    UT_hash_handle hh;
};

/* The NIC that most nodes have on an adapter of some name, by Boyer and Moore's majority vote. */
struct usual_nic {
    const char *adapter_and_port, *nic;
    size_t lead;
    UT_hash_handle hh;
};

struct locator {
    struct named_host *hosts;
    struct usual_nic *usual_nics;
    struct pool pool;
};

static char *short_name(const char *text)
{
    return text_lower(xstrndup(text, strcspn(text, ". ")));
}

static const char *adapter_in(const char *description)
{
    const char *space = strchr(description, ' ');

    return space ? space + strspn(space, " ") : "";
}

/* Until a host has set it, the description is the adapter's product name, of several words. */
char *described_host(const char *description)
{
    char *name = short_name(description);

    if (*name && !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "-_")] &&
        !text_equal(name, "localhost") && !strchr(adapter_in(description), ' '))
        return name;
    free(name);
    return NULL;
}

static void attach(struct node_rail *rail, struct fabric *fabric, struct fabric_port *port)
{
    rail->fabric = fabric;
    rail->port = port;
    port->rail = rail;
    port->node = rail->node;
}

static void match_guids(struct rail_node *node, struct fabrics *fabrics)
{
    FOR_EACH (rail, &node->rails) {
        FOR_EACH (fabric, fabrics) {
            struct fabric_port *port = topology_port_with_guid(&fabric->topology, rail->guid);

            if (!rail->port && port && port->peer && !port->rail && !port_is_on_switch(port))
                attach(rail, fabric, port);
        }
    }
}

static struct named_host *host_named(const struct locator *locator, const char *name)
{
    struct named_host *host;

    HASH_FIND_STR(locator->hosts, name, host);
    return host;
}

static void add_host(struct locator *locator, struct rail_node *node)
{
    const char *name = pool_take(&locator->pool, short_name(node->name));
    struct named_host *host = host_named(locator, name);

    if (host) {
        host->node = NULL;
        return;
    }
    host = pool_alloc(&locator->pool, sizeof(*host));
    *host = (struct named_host){ name, node };
    HASH_ADD_KEYPTR(hh, locator->hosts, name, strlen(name), host);
}

static void collect_ports(const struct locator *locator, struct fabric *fabric)
{
    FOR_EACH_DEVICE (device, &fabric->topology) {
        char *name = device_is_host(device) ? short_name(device->description) : NULL;
        struct named_host *host = name ? host_named(locator, name) : NULL;

        FOR_EACH_LINK (port, device) {
            if (host && host->node && (!port->node || port->node == host->node)) {
                port->node = host->node;
                *APPEND(&host->ports) =
                    (struct described_port){ fabric, port, adapter_in(device->description) };
            }
        }
        free(name);
    }
}

static void match_adapter_names(const struct named_host *host)
{
    FOR_EACH (found, &host->ports)
        FOR_EACH (rail, &host->node->rails)
            if (!found->port->rail && !rail->port &&
                text_equal(rail->adapter ? rail->adapter : rail->nic, found->adapter) &&
                (rail->adapter_port ? rail->adapter_port : 1) == found->port->number)
                attach(rail, found->fabric, found->port);
}

static int by_adapter(const void *a, const void *b)
{
    const struct described_port *one = a, *other = b;
    const int order = strverscmp(one->adapter, other->adapter);

    return order ? order : (int)one->port->number - (int)other->port->number;
}

/* The kernel numbers the NICs in the order of the adapters and their ports. */
static void match_in_order(struct named_host *host)
{
    struct node_rail *next = host->node->rails.items;
    size_t ports = 0, rails = 0;

    qsort(host->ports.items, host->ports.count, sizeof(*host->ports.items), by_adapter);
    FOR_EACH (found, &host->ports) {
        if (found != host->ports.items && by_adapter(found - 1, found) == 0)
            return;
        ports += !found->port->rail;
    }
    FOR_EACH (rail, &host->node->rails)
        rails += !rail->port;
    FOR_EACH (found, &host->ports) {
        if (ports != rails || found->port->rail)
            continue;
        while (next->port)
            next++;
        attach(next, found->fabric, found->port);
    }
}

static struct usual_nic *usual_nic_of(struct locator *locator, const struct described_port *found)
{
    char *key = xasprintf("%s %u", found->adapter, found->port->number);
    struct usual_nic *usual;

    HASH_FIND_STR(locator->usual_nics, key, usual);
    if (!usual) {
        usual = pool_alloc(&locator->pool, sizeof(*usual));
        usual->adapter_and_port = pool_text(&locator->pool, key);
        HASH_ADD_KEYPTR(hh, locator->usual_nics, usual->adapter_and_port, strlen(key), usual);
    }
    free(key);
    return usual;
}

static void vote_on_nics(struct locator *locator, const struct named_host *host)
{
    FOR_EACH (found, &host->ports) {
        struct usual_nic *usual = found->port->rail ? usual_nic_of(locator, found) : NULL;

        if (usual && !usual->lead)
            usual->nic = found->port->rail->nic;
        if (usual && text_equal(usual->nic, found->port->rail->nic))
            usual->lead++;
        else if (usual)
            usual->lead--;
    }
}

/* Returns "ib1" for "mlx5_1" or "HCA-2", and for the second port of "mlx4_0". */
static const char *nic_by_number(struct locator *locator, const struct described_port *found)
{
    const bool counts_from_one = text_starts_with(found->adapter, "HCA-");
    const char *mark = strrchr(found->adapter, counts_from_one ? '-' : '_');
    unsigned long number;

    if (!mark || !text_to_number(mark + 1, counts_from_one, TOPOLOGY_LAST_PORT, &number))
        return NULL;
    return pool_printf(&locator->pool, "ib%lu",
                       (number - counts_from_one) * found->port->device->port_count +
                           found->port->number - 1);
}

static void match_like_other_nodes(struct locator *locator, const struct named_host *host)
{
    FOR_EACH (found, &host->ports) {
        const struct usual_nic *usual;
        const char *nic;

        if (found->port->rail || !*found->adapter)
            continue;
        usual = usual_nic_of(locator, found);
        nic = usual->lead ? usual->nic : nic_by_number(locator, found);
        FOR_EACH (rail, &host->node->rails)
            if (!rail->port && !rail->adapter && text_equal(rail->nic, nic))
                attach(rail, found->fabric, found->port);
    }
}

struct placement {
    struct rail_group *group;
    struct fabric *fabric;
    size_t rails, unmoved, order;
};

static int by_evidence(const void *a, const void *b)
{
    const struct placement *one = a, *other = b;

    if (one->rails != other->rails)
        return one->rails > other->rails ? -1 : 1;
    if (one->unmoved != other->unmoved)
        return one->unmoved > other->unmoved ? -1 : 1;
    return one->order < other->order ? -1 : 1;
}

/* Returns true if most of these rails are on the fabric instead of another rail of their node. They
 * are then miscabled, and say nothing about where their group belongs. */
static bool displaces_others(const struct placement *placement)
{
    size_t displacing = 0;

    FOR_EACH (rail, &placement->group->rails) {
        bool displaces = false;

        FOR_EACH (other, &(*rail)->node->rails)
            displaces = displaces || (other->group->fabric == placement->fabric &&
                                      other->fabric != placement->fabric);
        displacing += displaces && (*rail)->fabric == placement->fabric;
    }
    return 2 * displacing > placement->rails;
}

static struct placement weigh(struct rail_group *group, struct fabric *fabric,
                              const struct topology *before)
{
    struct placement placement = { group, fabric };

    FOR_EACH (rail, &group->rails) {
        const struct fabric_port *port = (*rail)->port, *old;

        if ((*rail)->fabric != fabric)
            continue;
        old = topology_same_port(before, port);
        placement.rails++;
        placement.unmoved += old && port_is_same(old->peer, port->peer);
    }
    return placement;
}

static void place_groups(struct rail_nodes *nodes, struct fabrics *fabrics,
                         const struct topology *before)
{
    struct {
        struct placement *items;
        size_t count;
    } placements = { 0 };

    for (struct rail_group *group = nodes->groups; group; group = group->hh.next) {
        FOR_EACH (fabric, fabrics) {
            struct placement placement = weigh(group, fabric, before);

            placement.order = placements.count;
            if (placement.rails)
                *APPEND(&placements) = placement;
        }
    }
    if (placements.count)
        qsort(placements.items, placements.count, sizeof(*placements.items), by_evidence);
    FOR_EACH (placement, &placements)
        if (!placement->group->fabric && !displaces_others(placement))
            placement->group->fabric = placement->fabric;
    free(placements.items);
}

static bool has_group(const struct rail_nodes *nodes, const struct fabric *fabric)
{
    for (const struct rail_group *group = nodes->groups; group; group = group->hh.next)
        if (group->fabric == fabric)
            return true;
    return false;
}

/* With nothing else to go by, a port is taken for the rail that belongs on its fabric. */
static void match_by_fabric(const struct rail_nodes *nodes, const struct named_host *host)
{
    FOR_EACH (found, &host->ports) {
        FOR_EACH (rail, &host->node->rails) {
            if (found->port->rail || rail->port)
                continue;
            if (!rail->group->fabric && !has_group(nodes, found->fabric))
                rail->group->fabric = found->fabric;
            if (rail->group->fabric == found->fabric)
                attach(rail, found->fabric, found->port);
        }
    }
}

void rail_nodes_locate(struct rail_nodes *nodes, struct fabrics *fabrics,
                       const struct topology *before)
{
    struct locator locator = { 0 };
    struct named_host *host;

    FOR_EACH (node, nodes) {
        match_guids(node, fabrics);
        add_host(&locator, node);
    }
    FOR_EACH (fabric, fabrics)
        collect_ports(&locator, fabric);
    for (host = locator.hosts; host; host = host->hh.next) {
        if (!host->ports.count)
            continue;
        match_adapter_names(host);
        match_in_order(host);
        vote_on_nics(&locator, host);
    }
    for (host = locator.hosts; host; host = host->hh.next)
        match_like_other_nodes(&locator, host);
    place_groups(nodes, fabrics, before);
    for (host = locator.hosts; host; host = host->hh.next) {
        match_by_fabric(nodes, host);
        free(host->ports.items);
    }
    HASH_CLEAR(hh, locator.hosts);
    HASH_CLEAR(hh, locator.usual_nics);
    pool_free(&locator.pool);
}
