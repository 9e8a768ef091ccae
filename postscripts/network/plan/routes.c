/* The goal for routes and rules: those of others, multi-rail, the default, the routes table. */
#include <linux/rtnetlink.h>
#include <string.h>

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

static void lose_route(struct goal *goal, const struct item *route, struct label owner)
{
    char *text = item_text(route);

    goal_remark(goal, owner.text, FINDING_WARNING,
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

static bool has_several_paths(const struct net_state *net, const struct item *route)
{
    size_t paths = 0;

    FOR_EACH (item, &net->items)
        paths += item_is_path(item) && item->verbatim == route->verbatim;
    return paths > 1;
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

        goal_remark(goal, managed->owner.text, FINDING_WARNING, "the route %s on %s%s is lost",
                    text, path->link.text,
                    has_several_paths(facts->net, path) ? ", one of several paths," : "");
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

static void keep_routes(struct goal *goal, const struct facts *facts)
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
        goal_remark(goal, best->nic->name, FINDING_NOTE,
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
        goal_remark(goal, order->name, FINDING_FAILURE, "%s", order->fault);
    } else if (is_defined_twice(facts->order, order)) {
        goal_remark(goal, order->name, FINDING_FAILURE,
                    "another route in routenames has the same destination");
    } else if (!ifname_is_set(route.link) && order->nic) {
        goal_remark(goal, order->name, FINDING_FAILURE, "there is no interface %s", order->nic);
    } else if (!ifname_is_set(route.link)) {
        goal_remark(goal, order->name, FINDING_FAILURE,
                    "no interface has an address beside its gateway %s",
                    address_text(&order->via).text);
    } else if (!place_route(goal, facts, &route, label_of(order->name), ORIGIN_ROUTES,
                            !facts->order->keep_routes)) {
        obstacle = item_text(&route);
        goal_remark(goal, order->name, FINDING_FAILURE, "the route %s on %s is in its way%s",
                    obstacle, route.link.text,
                    has_several_paths(facts->net, &route) ? ", and has several paths"
                    : route.verbatim                      ? ", and must be removed by hand"
                    : route.automatic                     ? ", and is the kernel's"
                                                          : "; 'setroute replace' replaces it");
        free(obstacle);
    }
}

void goal_add_routes(struct goal *goal, const struct facts *facts)
{
    keep_routes(goal, facts);
    FOR_EACH (want, &goal->wants)
        if (want_is_ready(want) && !want->master)
            add_rail_routes(goal, want);
    add_default_route(goal, facts, 4);
    add_default_route(goal, facts, 6);
    FOR_EACH (known, &facts->ledger->items)
        if (known->origin == ORIGIN_ROUTES && facts->order->scope & SCOPE_ROUTES)
            layout_unwant(&goal->layout, &known->item, known->owner);
    FOR_EACH (route, &facts->order->routes)
        add_table_route(goal, facts, route);
}
