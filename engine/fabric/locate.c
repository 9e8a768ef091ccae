/* locate.c - matches the adapters' ports to the nodes' rails.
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
    const struct fabric_port *old; /* This is its stored self if the same node had it, or NULL. */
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
    const struct topology *before;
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
                const struct fabric_port *old = topology_same_port(locator->before, port);

                port->node = host->node;
                port->node->is_up = true;
                port->node->is_off = false;
                *APPEND(&host->ports) =
                    (struct described_port){ fabric, port, adapter_in(device->description),
                                             old && old->node == host->node ? old : NULL };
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

/* Returns true if both are free, and nothing that is known speaks against a match. Otherwise a rail
 * that has lost its link would be taken to be on another port of its node. Names of two kinds, such
 * as "mlx5_0" and "HCA-1", may mean one adapter. */
static bool may_match(const struct node_rail *rail, const struct described_port *found)
{
    const size_t letters = strcspn(found->adapter, TEXT_DIGITS);
    const bool names_other = rail->adapter && letters &&
                             strncmp(rail->adapter, found->adapter, letters) == 0 &&
                             !text_equal(rail->adapter, found->adapter);
    const bool had_no_rail = found->old && !found->old->rail;

    return !rail->port && !found->port->rail && !names_other && !(had_no_rail && rail->last_port) &&
           (!rail->adapter_port || rail->adapter_port == found->port->number);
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
        if (may_match(next, found))
            attach(next, found->fabric, found->port);
        next++;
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
        if (usual->lead)
            nic = usual->nic;
        else if (found->old && found->old->rail)
            nic = found->old->rail->nic;
        else
            nic = nic_by_number(locator, found);
        FOR_EACH (rail, &host->node->rails)
            if (!rail->adapter && text_equal(rail->nic, nic) && may_match(rail, found))
                attach(rail, found->fabric, found->port);
    }
}

/* An adapter has its product's name again while its host boots. */
static void match_nameless(const struct locator *locator, struct fabric *fabric)
{
    FOR_EACH_DEVICE (device, &fabric->topology) {
        FOR_EACH_LINK (port, device) {
            const struct fabric_port *old = port->node || !device_is_host(device)
                                                ? NULL
                                                : topology_same_port(locator->before, port);
            char *host = old && old->node ? described_host(device->description) : NULL;

            if (old && !host && !old->rail)
                port->node = old->node;
            else if (old && !host && old->rail->last_port == old && !old->rail->port)
                attach(old->rail, fabric, port);
            free(host);
        }
    }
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
            if (rail->guid || !may_match(rail, found))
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
    struct locator locator = { before };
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
    FOR_EACH (fabric, fabrics)
        match_nameless(&locator, fabric);
    rail_groups_place(nodes, fabrics, before);
    for (host = locator.hosts; host; host = host->hh.next) {
        match_by_fabric(nodes, host);
        free(host->ports.items);
    }
    HASH_CLEAR(hh, locator.hosts);
    HASH_CLEAR(hh, locator.usual_nics);
    pool_free(&locator.pool);
}
