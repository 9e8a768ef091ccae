/* The goal for the default route, and for those of the routes table. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/plan/goal.h"

static struct address gateway_of(const struct want *want, const struct order *order, int version)
{
    FOR_EACH (address, &want->nic->addresses) {
        struct subnet net = { subnet_first(address), address->prefix };
        struct address gateway = want->nic->params.gateway;

        FOR_EACH (network, &order->networks)
            if (gateway.version != version && !network->fault &&
                subnet_equal(&network->subnet, &net))
                gateway = network->gateway;
        if (gateway.version == version && subnet_contains(address, &gateway) &&
            !address_equal(&gateway, &address->address))
            return gateway;
    }
    return (struct address){ 0 };
}

static bool holds_ip(const struct want *want, const struct order *order)
{
    FOR_EACH (address, &want->nic->addresses)
        if (address_equal(&address->address, &order->ip))
            return true;
    return false;
}

/* 0 for a NIC that cannot have the default route. */
static int claim_to_default(const struct want *want, const struct order *order, int version)
{
    enum choice choice = want->nic->params.default_route;

    if (!want->needed || want->master || choice == CHOICE_NO ||
        !gateway_of(want, order, version).version)
        return 0;
    return choice == CHOICE_YES ? 4 : holds_ip(want, order) ? 3 : want->infiniband ? 1 : 2;
}

static bool survives(const struct goal *goal, const struct item *route)
{
    const struct managed_item *managed = layout_item(&goal->layout, route);

    return managed ? !managed->absent
                   : route->automatic || !layout_link(&goal->layout, route->link);
}

/* Every route to that destination that the node will have, as things stand. */
static void list_rivals(const struct goal *goal, const struct facts *facts,
                        const struct item *route, struct items *rivals)
{
    FOR_EACH (item, &facts->net->items)
        if (item->kind == ITEM_ROUTE && item->table == MAIN_TABLE &&
            subnet_equal(&item->subnet, &route->subnet) && survives(goal, item) &&
            (!item->verbatim || item_is_path(item)))
            *APPEND(rivals) = *item;
    FOR_EACH (managed, &goal->layout.items)
        if (managed->item.kind == ITEM_ROUTE && managed->item.table == MAIN_TABLE &&
            !managed->absent && subnet_equal(&managed->item.subnet, &route->subnet) &&
            !net_item(facts->net, &managed->item))
            *APPEND(rivals) = managed->item;
}

static void remove_route(struct goal *goal, const struct item *route, struct label owner)
{
    struct managed_item *managed = layout_item(&goal->layout, route);

    if (managed)
        managed->origin = ORIGIN_FOREIGN;
    layout_unwant(&goal->layout, route, owner);
}

/* Makes it the one route to its destination; one that goes the same way is adopted. Returns false,
 * with the obstacle in *route, if another is in the way and may not be replaced. */
static bool place_route(struct goal *goal, const struct facts *facts, struct item *route,
                        struct label owner, enum origin origin, bool replace)
{
    struct items rivals = { 0 };
    bool adopted = false, placed = true;

    list_rivals(goal, facts, route, &rivals);
    FOR_EACH (rival, &rivals) {
        if (!adopted && !rival->automatic && ifname_equal(rival->link, route->link) &&
            address_equal(&rival->via, &route->via)) {
            route->metric = rival->metric;
            adopted = true;
        }
    }
    FOR_EACH (rival, &rivals) {
        const struct managed_item *known = layout_item(facts->ledger, rival);
        bool of_table = origin != ORIGIN_ROUTES && known && known->origin == ORIGIN_ROUTES;

        if (of_table || (!item_equal(rival, route) && (rival->automatic || !replace) && !adopted)) {
            *route = *rival;
            placed = false;
            break;
        }
    }
    FOR_EACH (rival, &rivals)
        if (placed && replace && !rival->automatic && !item_equal(rival, route))
            remove_route(goal, rival, owner);
    if (placed) {
        const struct managed_item *kept = layout_item(&goal->layout, route);

        /* One that was carried stays so: it is not the gateway's to take away. */
        if (origin == ORIGIN_ROUTES || !kept || kept->origin != ORIGIN_CARRIED)
            layout_want(&goal->layout, route, owner, origin);
    }
    free(rivals.items);
    return placed;
}

static void add_default_route(struct goal *goal, const struct facts *facts, int version)
{
    const struct want *best = NULL;
    struct address gateway;
    struct item route;
    int best_claim = 0;

    FOR_EACH (want, &goal->wants) {
        int claim = claim_to_default(want, facts->order, version);

        if (claim > best_claim) {
            best = want;
            best_claim = claim;
        }
    }
    if (!best || !want_is_ready(best))
        return;
    gateway = gateway_of(best, facts->order, version);
    route = route_item(best->device, (struct subnet){ .address.version = (unsigned char)version },
                       &gateway);
    if (!place_route(goal, facts, &route, label_of(best->nic->name), ORIGIN_NIC,
                     best->nic->params.default_route == CHOICE_YES) &&
        !address_equal(&route.via, &gateway))
        goal_remark(goal, best->nic->name, MESSAGE_NOTE,
                    "its gateway %s is not used, since the node has a default route on %s",
                    address_text(&gateway).text, route.link.text);
}

/* By its ifname, as defined or as the node has it; or else where its gateway is. */
static struct ifname link_for(const struct goal *goal, const struct facts *facts,
                              const struct route_order *route)
{
    const struct want *named = route->nic ? wants_named(&goal->wants, route->nic) : NULL;
    struct path path = path_find(facts->net, &(struct address){ 0 }, &route->via);

    if (route->nic)
        return named ? named->device
               : strlen(route->nic) < sizeof(struct ifname) &&
                       net_link(facts->net, ifname_of(route->nic))
                   ? ifname_of(route->nic)
                   : (struct ifname){ 0 };
    FOR_EACH (want, &goal->wants)
        FOR_EACH (address, &want->nic->addresses)
            if (want->needed && address->prefix > path.prefix &&
                subnet_contains(address, &route->via))
                return want->device;
    return path.prefix > 0 ? path.out : (struct ifname){ 0 };
}

static bool is_defined_twice(const struct order *order, const struct route_order *route)
{
    FOR_EACH (other, &order->routes)
        if (!other->fault && !text_equal(other->name, route->name) &&
            other->to.prefix == route->to.prefix && subnet_overlaps(&other->to, &route->to))
            return true;
    return false;
}

static void add_table_route(struct goal *goal, const struct facts *facts,
                            const struct route_order *order)
{
    struct item route = route_item(link_for(goal, facts, order), order->to, &order->via);
    char *obstacle;

    if (order->fault) {
        goal_remark(goal, order->name, MESSAGE_FAILURE, "%s", order->fault);
    } else if (is_defined_twice(facts->order, order)) {
        goal_remark(goal, order->name, MESSAGE_FAILURE,
                    "another route in routenames has the same destination");
    } else if (!ifname_is_set(route.link) && order->nic) {
        goal_remark(goal, order->name, MESSAGE_FAILURE, "there is no interface %s", order->nic);
    } else if (!ifname_is_set(route.link)) {
        goal_remark(goal, order->name, MESSAGE_FAILURE,
                    "no interface has an address beside its gateway %s",
                    address_text(&order->via).text);
    } else if (!place_route(goal, facts, &route, label_of(order->name), ORIGIN_ROUTES,
                            !facts->order->keep_routes)) {
        obstacle = item_text(&route);
        goal_remark(goal, order->name, MESSAGE_FAILURE, "the route %s on %s is in its way%s",
                    obstacle, route.link.text,
                    net_has_several_paths(facts->net, &route) ? ", and has several paths"
                    : route.verbatim                          ? ", and must be removed by hand"
                    : route.automatic                         ? ", and is the kernel's"
                                                              : "; 'setroute replace' replaces it");
        free(obstacle);
    }
}

void goal_add_routes(struct goal *goal, const struct facts *facts)
{
    add_default_route(goal, facts, 4);
    add_default_route(goal, facts, 6);
    FOR_EACH (known, &facts->ledger->items)
        if (known->origin == ORIGIN_ROUTES && facts->order->scope & SCOPE_ROUTES)
            layout_unwant(&goal->layout, &known->item, known->owner);
    FOR_EACH (route, &facts->order->routes)
        add_table_route(goal, facts, route);
}
