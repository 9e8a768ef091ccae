/* Adds the unmanaged routes and rules to the desired state, so that they survive the run. A route
 * stays on its link, or moves to the link that gets that link's addresses. */
#include <linux/rtnetlink.h>

#include "postscripts/network/plan/desired_state.h"

static bool has_address(const struct desired_state *desired, const struct plan_input *input,
                        const struct address *address)
{
    FOR_EACH (object, &input->net->objects) {
        const struct managed_object *managed = net_config_object(&desired->config, object);

        if (object->kind == NET_OBJECT_ADDRESS && address_equal(&object->subnet.address, address) &&
            !(managed && managed->absent))
            return true;
    }
    return false;
}

static bool can_stand(const struct desired_state *desired, const struct net_object *route)
{
    bool link_local = route->via.version == 6 && route->via.bytes[0] == 0xfe;

    return !route->via.version || link_local || route->extras.flags ||
           desired_reaches(desired, route->link, &route->via);
}

static struct ifname top_of(const struct net_config *config, const struct managed_link *managed)
{
    const struct managed_link *master = net_config_link(config, managed->link.master);

    return master ? top_of(config, master) : managed->link.name;
}

static void lose_route(struct desired_state *desired, const struct net_object *route,
                       struct label owner)
{
    char *text = net_object_text(route);

    desired_add_diagnostic(desired, owner.text, MESSAGE_WARNING,
                           "the route %s on %s is lost, because the address through which its "
                           "gateway was reached is removed",
                           text, route->link.text);
    free(text);
}

static bool had_own_address(const struct plan_input *input, struct ifname link)
{
    FOR_EACH (known, &input->ledger->objects)
        if (known->object.kind == NET_OBJECT_ADDRESS && ifname_equal(known->object.link, link))
            return true;
    return false;
}

/* Decides who owns a route after the run. When Railyard takes a link over from DHCP or from the
 * installer's profile, the link's routes become ORIGIN_CARRIED, and so are persisted. The routes of
 * setroute remain setroute's. */
static enum origin origin_after(const struct net_object *route, const struct managed_link *managed,
                                const struct plan_input *input)
{
    const struct managed_object *known = net_config_object(input->ledger, route);
    unsigned char protocol = route->extras.protocol;
    bool moves = managed->controls & CONTROL_MASTER;

    if (known)
        return moves ? known->origin : ORIGIN_FOREIGN;
    if ((moves || !had_own_address(input, route->link)) && route->table == MAIN_TABLE &&
        (protocol == RTPROT_BOOT || protocol == RTPROT_STATIC || protocol == RTPROT_DHCP))
        return ORIGIN_CARRIED;
    return ORIGIN_FOREIGN;
}

static bool has_own_address(const struct desired_state *desired, struct ifname link)
{
    FOR_EACH (managed, &desired->config.objects)
        if (managed->object.kind == NET_OBJECT_ADDRESS && managed->origin == ORIGIN_NIC &&
            ifname_equal(managed->object.link, link))
            return true;
    return false;
}

static void keep_route(struct desired_state *desired, const struct plan_input *input,
                       const struct net_object *route, const struct managed_link *managed,
                       enum origin origin)
{
    bool moves = managed->controls & CONTROL_MASTER, stands;
    struct net_object moved = *route;

    if (moves)
        moved.link = top_of(&desired->config, managed);
    if (route->extras.source.version &&
        (moves || !has_address(desired, input, &route->extras.source)))
        moved.extras.source = (struct address){ 0 };
    stands = managed->link.up && !managed->absent && can_stand(desired, &moved);
    /* The "onlink" flag is not persisted, so a route is carried only if it works without it. */
    if (!has_own_address(desired, moved.link) ||
        (moved.extras.flags && !desired_reaches(desired, moved.link, &moved.via)))
        origin = origin == ORIGIN_CARRIED ? ORIGIN_FOREIGN : origin;
    if ((moves || !stands) && net_config_object(input->ledger, route))
        net_config_remove(&desired->config, route, managed->owner);
    if (stands)
        net_config_add(&desired->config, &moved, managed->owner, origin);
    else if (net_find_object(input->net, route))
        lose_route(desired, route, managed->owner);
}

/* True if the route is gone although the addresses that it needs are in place. */
static bool was_removed_by_hand(const struct plan_input *input, const struct net_object *route)
{
    const struct link *link = net_link(input->net, route->link);

    FOR_EACH (object, &input->net->objects)
        if (object->kind == NET_OBJECT_ADDRESS && ifname_equal(object->link, route->link) &&
            net_config_object(input->ledger, object) && link && link->up)
            return !net_find_object(input->net, route);
    return false;
}

/* Moves a route from a link that is dropped, such as a bond, to the link that gets the gateway's
 * subnet or the node's address. */
static void hand_on(struct desired_state *desired, const struct plan_input *input,
                    struct net_object route)
{
    const struct address *sign =
        route.via.version && route.via.bytes[0] != 0xfe ? &route.via : &input->opts->here;

    FOR_EACH (heir, &desired->config.links) {
        route.link = heir->link.name;
        if (!heir->dropped && desired_reaches(desired, route.link, sign))
            keep_route(desired, input, &route, heir, ORIGIN_CARRIED);
    }
}

static bool path_stands(const struct desired_state *desired, const struct plan_input *input,
                        const struct net_object *path)
{
    const struct managed_link *managed = net_config_link(&desired->config, path->link);

    if (!managed)
        return true;
    if (managed->controls & CONTROL_MASTER || managed->absent || !managed->link.up)
        return false;
    return can_stand(desired, path) &&
           (!path->extras.source.version || has_address(desired, input, &path->extras.source));
}

/* Keeps a next hop of a route that a net_object cannot describe. Such a route is restored whole or
 * not at all, and never moves to a bond. */
static void keep_path(struct desired_state *desired, const struct plan_input *input,
                      const struct net_object *path, const struct managed_link *managed)
{
    const struct link *now = net_link(input->net, path->link);
    bool whole = true;

    if (!now || !now->up || ifname_is_set(now->master)) /* the next hop is already unusable */
        return;
    if (!path_stands(desired, input, path)) {
        char *text = net_object_text(path);

        desired_add_diagnostic(desired, managed->owner.text, MESSAGE_WARNING,
                               "the route %s on %s%s is lost", text, path->link.text,
                               net_has_several_paths(input->net, path) ? ", one of several paths,"
                                                                       : "");
        free(text);
    }
    FOR_EACH (other, &input->net->objects) {
        const struct link *link =
            other->raw == path->raw ? net_link(input->net, other->link) : NULL;

        whole = whole && (!link || (link->up && path_stands(desired, input, other)));
    }
    if (whole)
        net_config_add(&desired->config, path, managed->owner, ORIGIN_FOREIGN);
}

void desired_keep_routes(struct desired_state *desired, const struct plan_input *input)
{
    FOR_EACH (object, &input->net->objects) {
        const struct managed_link *managed = net_config_link(&desired->config, object->link);

        if (object->kind == NET_OBJECT_ROUTE && !object->automatic && managed &&
            !net_config_object(&desired->config, object))
            keep_route(desired, input, object, managed, origin_after(object, managed, input));
        if (net_object_is_nexthop(object) && managed)
            keep_path(desired, input, object, managed);
        /* Unmanaged rules are listed so that they are restored, because networkd removes the rules
         * that it does not know whenever it configures a link. */
        if (object->kind == NET_OBJECT_RULE && !net_config_object(input->ledger, object))
            net_config_add(&desired->config, object, label_of("rules of others"), ORIGIN_FOREIGN);
    }
    FOR_EACH (known, &input->ledger->objects) {
        const struct managed_link *managed = net_config_link(&desired->config, known->object.link);

        if (known->origin != ORIGIN_CARRIED || !managed ||
            was_removed_by_hand(input, &known->object))
            continue;
        if (!managed->dropped)
            keep_route(desired, input, &known->object, managed, ORIGIN_CARRIED);
        else if (known->object.via.version ||
                 ifname_equal(known->object.link, desired->bindings.path.in))
            hand_on(desired, input, known->object);
    }
}
