/* placement.c - finds the fabric that each group of rails belongs on. */
#include "engine/fabric/node_rails.h"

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

/* Returns the GUID of the switch that the rail is known to belong on, or 0. */
static uint64_t known_leaf(const struct node_rail *rail)
{
    if (rail->good_leaf)
        return rail->good_leaf;
    return rail->last_port ? rail->last_port->peer->device->guid : 0;
}

/* Returns the fabric that has the switches of most of the group's rails, or NULL. This places a
 * group even if all its rails are missing. */
static struct fabric *fabric_of_leaves(const struct rail_group *group, struct fabrics *fabrics)
{
    FOR_EACH (fabric, fabrics) {
        size_t known = 0, there = 0;

        FOR_EACH (rail, &group->rails) {
            const uint64_t leaf = known_leaf(*rail);

            known += leaf != 0;
            there += leaf && topology_device(&fabric->topology, leaf);
        }
        if (2 * there > known)
            return fabric;
    }
    return NULL;
}

void rail_groups_place(struct rail_nodes *nodes, struct fabrics *fabrics,
                       const struct topology *before)
{
    struct {
        struct placement *items;
        size_t count;
    } placements = { 0 };

    for (struct rail_group *group = nodes->groups; group; group = group->hh.next) {
        if (group->is_accepted)
            group->fabric = fabric_of_leaves(group, fabrics);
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
    for (struct rail_group *group = nodes->groups; group; group = group->hh.next)
        if (!group->fabric)
            group->fabric = fabric_of_leaves(group, fabrics);
    free(placements.items);
}
