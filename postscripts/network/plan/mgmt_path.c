#include "postscripts/network/plan/mgmt_path.h"

#include "common/text.h"

struct mgmt_path mgmt_path_find(const struct net_state *net, const struct address *here,
                                const struct address *master)
{
    struct mgmt_path path = { *here, *master, .prefix = -1 };
    unsigned metric = 0;

    FOR_EACH (object, &net->objects) {
        bool leads = object->kind == NET_OBJECT_ADDRESS ||
                     (object->kind == NET_OBJECT_ROUTE && object->table == MAIN_TABLE &&
                      ifname_is_set(object->link));

        if (object->kind == NET_OBJECT_ADDRESS && address_equal(&object->subnet.address, here))
            path.in = object->link;
        if (!leads || !subnet_contains(&object->subnet, master))
            continue;
        if (object->subnet.prefix > path.prefix ||
            (object->subnet.prefix == path.prefix && object->metric < metric)) {
            path.out = object->link;
            path.prefix = object->subnet.prefix;
            metric = object->metric;
        }
    }
    return path;
}

/* True if "lower" is "upper" or lies below it. The recursion ends because the kernel allows no
 * loops of links. */
static bool carries(const struct net_state *net, struct ifname upper, struct ifname lower)
{
    const struct link *link = net_link(net, upper);

    if (!link)
        return false;
    if (ifname_equal(upper, lower) || carries(net, link->parent, lower))
        return true;
    FOR_EACH (member, &net->links)
        if (ifname_equal(member->master, upper) && carries(net, member->name, lower))
            return true;
    return false;
}

bool mgmt_path_uses(const struct mgmt_path *path, const struct net_state *net, struct ifname link)
{
    return carries(net, path->in, link) || carries(net, path->out, link);
}

bool mgmt_path_is_at_risk(const struct mgmt_path *path, const struct net_state *net,
                          const struct net_change *change)
{
    const struct net_object *object = &change->object;
    bool used = mgmt_path_uses(path, net, change->link.name);

    if (change->kind != CHANGE_ADD && change->kind != CHANGE_REMOVE)
        return used ||
               (change->kind == CHANGE_MASTER && mgmt_path_uses(path, net, change->link.master));
    if (object->kind == NET_OBJECT_RULE)
        return subnet_contains(&object->subnet, &path->here);
    if (object->kind == NET_OBJECT_ADDRESS && change->kind == CHANGE_REMOVE && used)
        return true;
    return subnet_contains(&object->subnet, &path->master) && object->subnet.prefix >= path->prefix;
}

struct address mgmt_path_address_after(const struct mgmt_path *path,
                                       const struct net_config *desired)
{
    const struct managed_link *holder = net_config_link(desired, path->in);
    struct address best = { 0 };
    bool removed = false;
    int best_rank = 0;

    FOR_EACH (managed, &desired->objects) {
        const struct subnet *subnet = &managed->object.subnet;
        int rank = 2 * subnet_contains(subnet, &path->master) +
                   (holder && text_equal(holder->owner.text, managed->owner.text));

        if (managed->object.kind != NET_OBJECT_ADDRESS)
            continue;
        if (address_equal(&subnet->address, &path->here) && !managed->absent)
            return (struct address){ 0 };
        removed = removed || address_equal(&subnet->address, &path->here);
        if (managed->origin == ORIGIN_NIC && subnet->address.version == path->here.version &&
            rank > best_rank) {
            best = subnet->address;
            best_rank = rank;
        }
    }
    return removed ? best : (struct address){ 0 };
}
