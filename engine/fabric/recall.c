/* recall.c - finds the nodes and rails that the ports of the stored cabling belonged to. */
#include <string.h>

#include "common/text.h"
#include "engine/fabric/node_rails.h"

static int by_name(const void *name, const void *node)
{
    return strcmp(name, ((const struct rail_node *)node)->name);
}

/* A port whose node or NIC is no longer defined gets neither. A rail has several stored ports if
 * its adapter was replaced. */
static void recall_owner(struct rail_nodes *nodes, struct fabric_port *port)
{
    const char *space = strchr(port->owner, ' ');
    char *name = xstrndup(port->owner, strcspn(port->owner, " "));
    struct rail_node *node =
        nodes->count ? bsearch(name, nodes->items, nodes->count, sizeof(*node), by_name) : NULL;

    free(name);
    if (!node || !space) {
        port->node = node;
        return;
    }
    FOR_EACH (rail, &node->rails) {
        if (!text_equal(rail->nic, space + 1))
            continue;
        port->node = node;
        port->rail = rail;
        if (!rail->last_port || rail->last_port->device->last_seen <= port->device->last_seen)
            rail->last_port = port;
    }
}

static void recall_guid(struct node_rail *rail, const struct topology *before)
{
    struct fabric_port *port = topology_port_with_guid(before, rail->guid);

    if (port && port->peer && !port_is_on_switch(port)) {
        port->node = rail->node;
        port->rail = rail;
        rail->last_port = port;
    }
}

void rail_nodes_recall(struct rail_nodes *nodes, const struct topology *before)
{
    FOR_EACH_DEVICE (device, before)
        FOR_EACH_LINK (port, device)
            if (port->owner)
                recall_owner(nodes, port);
    FOR_EACH (node, nodes)
        FOR_EACH (rail, &node->rails)
            recall_guid(rail, before);
}
