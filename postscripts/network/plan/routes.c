/* The goal for routes and rules: those of others, multi-rail, the default. */
#include "common/text.h"
#include "postscripts/network/plan/goal.h"

enum { FIRST_RAIL_TABLE = 20000, RAIL_TABLES = 10000, RAIL_RULE_PRIORITY = 32000 };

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

/* Routes that came with a lease or were on a member would be lost at the next boot, or at once. */
static void keep_route(struct goal *goal, const struct facts *facts, const struct item *route,
                       const struct managed_link *managed, enum origin origin)
{
    struct item moved = *route;
    bool moves = managed->controls & CONTROL_MASTER;

    if (moves)
        moved.link = top_of(&goal->layout, managed);
    if (moves || managed->install)
        origin = ORIGIN_CARRIED;
    if (route->extras.source.version && (moves || !has_address(goal, facts, &route->extras.source)))
        moved.extras.source = (struct address){ 0 };
    if (origin == ORIGIN_CARRIED && !route->via.version)
        origin = ORIGIN_FOREIGN;
    if (managed->link.up && !managed->absent && can_stand(goal, &moved) &&
        !(moves && origin == ORIGIN_FOREIGN))
        layout_want(&goal->layout, &moved, managed->owner, origin);
}

static void keep_routes(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (item, &facts->net->items) {
        const struct managed_link *managed = layout_link(&goal->layout, item->link);
        const struct managed_item *known = layout_item(facts->ledger, item);
        struct managed_link plain;

        if (item->kind != ITEM_ROUTE || item->automatic || !managed ||
            layout_item(&goal->layout, item))
            continue;
        plain = *managed;
        plain.install = plain.install && !known; /* setroute's stay setroute's */
        keep_route(goal, facts, item, &plain, ORIGIN_FOREIGN);
    }
    FOR_EACH (known, &facts->ledger->items) {
        const struct managed_link *managed = layout_link(&goal->layout, known->item.link);

        if (known->origin == ORIGIN_CARRIED && managed && !managed->dropped)
            keep_route(goal, facts, &known->item, managed, ORIGIN_CARRIED);
    }
}

/* From the name, so that a rail keeps its table when others come and go. */
static unsigned name_number(const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash % RAIL_TABLES;
}

static unsigned table_of(const struct wants *wants, const struct want *want)
{
    unsigned number = name_number(want->nic->name), table = FIRST_RAIL_TABLE + number;

    for (const struct want *earlier = wants->items; earlier < want; earlier++)
        if (name_number(earlier->nic->name) == number)
            table += RAIL_TABLES;
    return table;
}

/* The main table would send all of a shared subnet's traffic through one rail. */
static void add_rail_routes(struct goal *goal, const struct want *want)
{
    struct label owner = label_of(want->nic->name);

    FOR_EACH (address, &want->nic->addresses) {
        struct item route = route_item(want->device, *address, NULL);
        struct item rule = { ITEM_RULE,
                             want->device,
                             { address->address,
                               (unsigned char)(8 * address_size(&address->address)) },
                             .metric = RAIL_RULE_PRIORITY };

        if (!want_shares_subnet(&goal->wants, want, address))
            continue;
        route.table = rule.table = table_of(&goal->wants, want);
        layout_want(&goal->layout, &route, owner, ORIGIN_NIC);
        layout_want(&goal->layout, &rule, owner, ORIGIN_NIC);
    }
}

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
            subnet_equal(&item->subnet, &route->subnet) && survives(goal, item))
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
    if (placed)
        layout_want(&goal->layout, route, owner, origin);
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
        goal_remark(goal, best->nic->name, FINDING_NOTE,
                    "its gateway %s is not used, since the node has a default route on %s",
                    address_text(&gateway).text, route.link.text);
}

void goal_add_routes(struct goal *goal, const struct facts *facts)
{
    keep_routes(goal, facts);
    FOR_EACH (want, &goal->wants)
        if (want_is_ready(want) && !want->master)
            add_rail_routes(goal, want);
    add_default_route(goal, facts, 4);
    add_default_route(goal, facts, 6);
}
