#include "postscripts/network/plan/path.h"

#include "common/text.h"

struct path path_find(const struct net_state *net, const struct address *here,
                      const struct address *master)
{
    struct path path = { *here, *master, .prefix = -1 };
    unsigned metric = 0;

    FOR_EACH (item, &net->items) {
        bool leads =
            item->kind == ITEM_ADDRESS ||
            (item->kind == ITEM_ROUTE && item->table == MAIN_TABLE && ifname_is_set(item->link));

        if (item->kind == ITEM_ADDRESS && address_equal(&item->subnet.address, here))
            path.in = item->link;
        if (!leads || !subnet_contains(&item->subnet, master))
            continue;
        if (item->subnet.prefix > path.prefix ||
            (item->subnet.prefix == path.prefix && item->metric < metric)) {
            path.out = item->link;
            path.prefix = item->subnet.prefix;
            metric = item->metric;
        }
    }
    return path;
}

/* The kernel allows no loops, so this ends. */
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

bool path_uses(const struct path *path, const struct net_state *net, struct ifname link)
{
    return carries(net, path->in, link) || carries(net, path->out, link);
}

bool path_is_at_risk(const struct path *path, const struct net_state *net,
                     const struct change *change)
{
    const struct item *item = &change->item;
    bool used = path_uses(path, net, change->link.name);

    if (change->kind != CHANGE_ADD && change->kind != CHANGE_REMOVE)
        return used || (change->kind == CHANGE_MASTER && path_uses(path, net, change->link.master));
    if (item->kind == ITEM_RULE)
        return subnet_contains(&item->subnet, &path->here);
    if (item->kind == ITEM_ADDRESS && change->kind == CHANGE_REMOVE && used)
        return true;
    return subnet_contains(&item->subnet, &path->master) && item->subnet.prefix >= path->prefix;
}

struct address path_address_after(const struct path *path, const struct layout *goal)
{
    const struct managed_link *holder = layout_link(goal, path->in);
    struct address best = { 0 };
    bool removed = false;
    int best_rank = 0;

    FOR_EACH (managed, &goal->items) {
        const struct subnet *subnet = &managed->item.subnet;
        int rank = 2 * subnet_contains(subnet, &path->master) +
                   (holder && text_equal(holder->owner.text, managed->owner.text));

        if (managed->item.kind != ITEM_ADDRESS)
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
