/* The goal for the routes and rules of others: they stay, or move with their link's addresses. */
#include <linux/rtnetlink.h>

#include "postscripts/network/plan/goal.h"

static bool has_address(const struct goal *goal, const struct facts *facts,
                        const struct address *address)
{
    FOR_EACH (item, &facts->net->items) {
        const struct managed_item *managed = layout_item(&goal->layout, item);

        if (item->kind == ITEM_ADDRESS && address_equal(&item->subnet.address, address) &&
            !(managed && managed->absent))
            return true;
    }
    return false;
}

static bool can_stand(const struct goal *goal, const struct item *route)
{
    bool link_local = route->via.version == 6 && route->via.bytes[0] == 0xfe;

    return !route->via.version || link_local || route->extras.flags ||
           goal_reaches(goal, route->link, &route->via);
}

static struct ifname top_of(const struct layout *layout, const struct managed_link *managed)
{
    const struct managed_link *master = layout_link(layout, managed->link.master);

    return master ? top_of(layout, master) : managed->link.name;
}

static void lose_route(struct goal *goal, const struct item *route, struct label owner)
{
    char *text = item_text(route);

    goal_remark(goal, owner.text, MESSAGE_WARNING,
                "the route %s on %s is lost with the address that led to its gateway", text,
                route->link.text);
    free(text);
}

static bool had_own_address(const struct facts *facts, struct ifname link)
{
    FOR_EACH (known, &facts->ledger->items)
        if (known->item.kind == ITEM_ADDRESS && ifname_equal(known->item.link, link))
            return true;
    return false;
}

/* A route of others is carried, and so persisted, when Railyard takes its link over from whatever
 * made it: a lease, or the installer's profile. setroute's stay setroute's. */
static enum origin origin_after(const struct item *route, const struct managed_link *managed,
                                const struct facts *facts)
{
    const struct managed_item *known = layout_item(facts->ledger, route);
    unsigned char protocol = route->extras.protocol;
    bool moves = managed->controls & CONTROL_MASTER;

    if (known)
        return moves ? known->origin : ORIGIN_FOREIGN;
    if ((moves || !had_own_address(facts, route->link)) && route->table == MAIN_TABLE &&
        (protocol == RTPROT_BOOT || protocol == RTPROT_STATIC || protocol == RTPROT_DHCP))
        return ORIGIN_CARRIED;
    return ORIGIN_FOREIGN;
}

static bool has_own_address(const struct goal *goal, struct ifname link)
{
    FOR_EACH (managed, &goal->layout.items)
        if (managed->item.kind == ITEM_ADDRESS && managed->origin == ORIGIN_NIC &&
            ifname_equal(managed->item.link, link))
            return true;
    return false;
}

static void keep_route(struct goal *goal, const struct facts *facts, const struct item *route,
                       const struct managed_link *managed, enum origin origin)
{
    bool moves = managed->controls & CONTROL_MASTER, stands;
    struct item moved = *route;

    if (moves)
        moved.link = top_of(&goal->layout, managed);
    if (route->extras.source.version && (moves || !has_address(goal, facts, &route->extras.source)))
        moved.extras.source = (struct address){ 0 };
    stands = managed->link.up && !managed->absent && can_stand(goal, &moved);
    /* "onlink" is not persisted, so it must be one that does without. */
    if (!has_own_address(goal, moved.link) ||
        (moved.extras.flags && !goal_reaches(goal, moved.link, &moved.via)))
        origin = origin == ORIGIN_CARRIED ? ORIGIN_FOREIGN : origin;
    if ((moves || !stands) && layout_item(facts->ledger, route))
        layout_unwant(&goal->layout, route, managed->owner);
    if (stands)
        layout_want(&goal->layout, &moved, managed->owner, origin);
    else if (net_item(facts->net, route))
        lose_route(goal, route, managed->owner);
}

/* It is gone, though the addresses that it needs are in place. */
static bool was_removed_by_hand(const struct facts *facts, const struct item *route)
{
    const struct link *link = net_link(facts->net, route->link);

    FOR_EACH (item, &facts->net->items)
        if (item->kind == ITEM_ADDRESS && ifname_equal(item->link, route->link) &&
            layout_item(facts->ledger, item) && link && link->up)
            return !net_item(facts->net, route);
    return false;
}

/* A bond that goes hands its routes to the link that gets its subnet, or the node's address. */
static void hand_on(struct goal *goal, const struct facts *facts, struct item route)
{
    const struct address *sign =
        route.via.version && route.via.bytes[0] != 0xfe ? &route.via : &facts->order->here;

    FOR_EACH (heir, &goal->layout.links) {
        route.link = heir->link.name;
        if (!heir->dropped && goal_reaches(goal, route.link, sign))
            keep_route(goal, facts, &route, heir, ORIGIN_CARRIED);
    }
}

static bool path_stands(const struct goal *goal, const struct facts *facts, const struct item *path)
{
    const struct managed_link *managed = layout_link(&goal->layout, path->link);

    if (!managed)
        return true;
    if (managed->controls & CONTROL_MASTER || managed->absent || !managed->link.up)
        return false;
    return can_stand(goal, path) &&
           (!path->extras.source.version || has_address(goal, facts, &path->extras.source));
}

/* A route that an item cannot describe is put back whole or not at all; it does not move to a bond.
 */
static void keep_path(struct goal *goal, const struct facts *facts, const struct item *path,
                      const struct managed_link *managed)
{
    const struct link *now = net_link(facts->net, path->link);
    bool whole = true;

    if (!now || !now->up || ifname_is_set(now->master)) /* it is dead already */
        return;
    if (!path_stands(goal, facts, path)) {
        char *text = item_text(path);

        goal_remark(goal, managed->owner.text, MESSAGE_WARNING, "the route %s on %s%s is lost",
                    text, path->link.text,
                    net_has_several_paths(facts->net, path) ? ", one of several paths," : "");
        free(text);
    }
    FOR_EACH (other, &facts->net->items) {
        const struct link *link =
            other->verbatim == path->verbatim ? net_link(facts->net, other->link) : NULL;

        whole = whole && (!link || (link->up && path_stands(goal, facts, other)));
    }
    if (whole)
        layout_want(&goal->layout, path, managed->owner, ORIGIN_FOREIGN);
}

void goal_keep_routes(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (item, &facts->net->items) {
        const struct managed_link *managed = layout_link(&goal->layout, item->link);

        if (item->kind == ITEM_ROUTE && !item->automatic && managed &&
            !layout_item(&goal->layout, item))
            keep_route(goal, facts, item, managed, origin_after(item, managed, facts));
        if (item_is_path(item) && managed)
            keep_path(goal, facts, item, managed);
        /* networkd drops the rules that it does not know whenever it configures a link. */
        if (item->kind == ITEM_RULE && !layout_item(facts->ledger, item))
            layout_want(&goal->layout, item, label_of("rules of others"), ORIGIN_FOREIGN);
    }
    FOR_EACH (known, &facts->ledger->items) {
        const struct managed_link *managed = layout_link(&goal->layout, known->item.link);

        if (known->origin != ORIGIN_CARRIED || !managed || was_removed_by_hand(facts, &known->item))
            continue;
        if (!managed->dropped)
            keep_route(goal, facts, &known->item, managed, ORIGIN_CARRIED);
        else if (known->item.via.version || ifname_equal(known->item.link, goal->wants.path.in))
            hand_on(goal, facts, known->item);
    }
}
