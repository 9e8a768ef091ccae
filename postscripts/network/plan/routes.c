/* Adds the default route, and the routes of xCAT's routes table, to the desired state. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/plan/desired_state.h"

static struct address gateway_of(const struct nic_binding *binding, const struct net_options *opts,
                                 int version)
{
    FOR_EACH (address, &binding->nic->addresses) {
        struct subnet net = { subnet_first(address), address->prefix };
        struct address gateway = binding->nic->params.gateway;

        FOR_EACH (network, &opts->networks)
            if (gateway.version != version && !network->fault &&
                subnet_equal(&network->subnet, &net))
                gateway = network->gateway;
        if (gateway.version == version && subnet_contains(address, &gateway) &&
            !address_equal(&gateway, &address->address))
            return gateway;
    }
    return (struct address){ 0 };
}

static bool holds_ip(const struct nic_binding *binding, const struct net_options *opts)
{
    FOR_EACH (address, &binding->nic->addresses)
        if (address_equal(&address->address, &opts->ip))
            return true;
    return false;
}

/* Ranks a NIC as a candidate for the default route; the highest rank wins. Returns 0 if the NIC
 * cannot have it. */
static int claim_to_default(const struct nic_binding *binding, const struct net_options *opts,
                            int version)
{
    enum choice choice = binding->nic->params.default_route;

    if (!binding->needed || binding->master || choice == CHOICE_NO ||
        !gateway_of(binding, opts, version).version)
        return 0;
    return choice == CHOICE_YES ? 4 : holds_ip(binding, opts) ? 3 : binding->infiniband ? 1 : 2;
}

const struct nic_binding *bindings_default_route(const struct nic_bindings *bindings,
                                                 const struct net_options *opts, int version)
{
    const struct nic_binding *best = NULL;
    int best_claim = 0;

    FOR_EACH (binding, bindings) {
        int claim = claim_to_default(binding, opts, version);

        if (claim > best_claim) {
            best = binding;
            best_claim = claim;
        }
    }
    return best;
}

static bool survives(const struct desired_state *desired, const struct net_object *route)
{
    const struct managed_object *managed = net_config_object(&desired->config, route);

    return managed ? !managed->absent
                   : route->automatic || !net_config_link(&desired->config, route->link);
}

/* Lists every route to the same destination that the node will have, according to the desired state
 * so far. */
static void list_competing_routes(const struct desired_state *desired,
                                  const struct plan_input *input, const struct net_object *route,
                                  struct net_objects *competing)
{
    FOR_EACH (object, &input->net->objects)
        if (object->kind == NET_OBJECT_ROUTE && object->table == MAIN_TABLE &&
            subnet_equal(&object->subnet, &route->subnet) && survives(desired, object) &&
            (!object->raw || net_object_is_nexthop(object)))
            *APPEND(competing) = *object;
    FOR_EACH (managed, &desired->config.objects)
        if (managed->object.kind == NET_OBJECT_ROUTE && managed->object.table == MAIN_TABLE &&
            !managed->absent && subnet_equal(&managed->object.subnet, &route->subnet) &&
            !net_find_object(input->net, &managed->object))
            *APPEND(competing) = managed->object;
}

static void remove_route(struct desired_state *desired, const struct net_object *route,
                         struct label owner)
{
    struct managed_object *managed = net_config_object(&desired->config, route);

    if (managed)
        managed->origin = ORIGIN_FOREIGN;
    net_config_remove(&desired->config, route, owner);
}

/* Makes *route the only route to its destination. An existing route with the same link and gateway
 * is adopted. If another route conflicts and may not be replaced, returns false with that route in
 * *route. */
static bool place_route(struct desired_state *desired, const struct plan_input *input,
                        struct net_object *route, struct label owner, enum origin origin,
                        bool replace)
{
    struct net_objects competing = { 0 };
    bool adopted = false, placed = true;

    list_competing_routes(desired, input, route, &competing);
    FOR_EACH (rival, &competing) {
        if (!adopted && !rival->automatic && ifname_equal(rival->link, route->link) &&
            address_equal(&rival->via, &route->via)) {
            route->metric = rival->metric;
            adopted = true;
        }
    }
    FOR_EACH (rival, &competing) {
        const struct managed_object *known = net_config_object(input->ledger, rival);
        bool of_table = origin != ORIGIN_ROUTES && known && known->origin == ORIGIN_ROUTES;

        if (of_table ||
            (!net_object_equal(rival, route) && (rival->automatic || !replace) && !adopted)) {
            *route = *rival;
            placed = false;
            break;
        }
    }
    FOR_EACH (rival, &competing)
        if (placed && replace && !rival->automatic && !net_object_equal(rival, route))
            remove_route(desired, rival, owner);
    if (placed) {
        const struct managed_object *kept = net_config_object(&desired->config, route);

        /* A carried route stays carried, so that it is not removed if the gateway later leaves the
         * definition. */
        if (origin == ORIGIN_ROUTES || !kept || kept->origin != ORIGIN_CARRIED)
            net_config_add(&desired->config, route, owner, origin);
    }
    free(competing.items);
    return placed;
}

static void add_default_route(struct desired_state *desired, const struct plan_input *input,
                              int version)
{
    const struct nic_binding *best =
        bindings_default_route(&desired->bindings, input->opts, version);
    struct address gateway;
    struct net_object route;

    if (!best || !binding_is_ready(best))
        return;
    gateway = gateway_of(best, input->opts, version);
    route = route_object(best->device, (struct subnet){ .address.version = (unsigned char)version },
                         &gateway);
    if (!place_route(desired, input, &route, label_of(best->nic->name), ORIGIN_NIC,
                     best->nic->params.default_route == CHOICE_YES) &&
        !address_equal(&route.via, &gateway))
        desired_add_diagnostic(
            desired, best->nic->name, MESSAGE_NOTE,
            "its gateway %s is not used, since the node has a default route on %s",
            address_text(&gateway).text, route.link.text);
}

/* Finds the link of a route. Its ifname may be the name of a defined NIC or of a device. Without an
 * ifname, it is the link that reaches the gateway. */
static struct ifname link_for(const struct desired_state *desired, const struct plan_input *input,
                              const struct route_spec *route)
{
    const struct nic_binding *named =
        route->nic ? bindings_named(&desired->bindings, route->nic) : NULL;
    struct mgmt_path path = mgmt_path_find(input->net, &(struct address){ 0 }, &route->via);

    if (route->nic)
        return named ? named->device
               : strlen(route->nic) < sizeof(struct ifname) &&
                       net_link(input->net, ifname_of(route->nic))
                   ? ifname_of(route->nic)
                   : (struct ifname){ 0 };
    FOR_EACH (binding, &desired->bindings)
        FOR_EACH (address, &binding->nic->addresses)
            if (binding->needed && address->prefix > path.prefix &&
                subnet_contains(address, &route->via))
                return binding->device;
    return path.prefix > 0 ? path.out : (struct ifname){ 0 };
}

static bool is_defined_twice(const struct net_options *opts, const struct route_spec *route)
{
    FOR_EACH (other, &opts->routes)
        if (!other->fault && !text_equal(other->name, route->name) &&
            other->to.prefix == route->to.prefix && subnet_overlaps(&other->to, &route->to))
            return true;
    return false;
}

static void add_table_route(struct desired_state *desired, const struct plan_input *input,
                            const struct route_spec *opts)
{
    struct net_object route = route_object(link_for(desired, input, opts), opts->to, &opts->via);
    char *obstacle;

    if (opts->fault) {
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE, "%s", opts->fault);
    } else if (is_defined_twice(input->opts, opts)) {
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE,
                               "another route in routenames has the same destination");
    } else if (!ifname_is_set(route.link) && opts->nic) {
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE, "there is no interface %s",
                               opts->nic);
    } else if (!ifname_is_set(route.link)) {
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE,
                               "no interface has an address in the subnet of its gateway %s",
                               address_text(&opts->via).text);
    } else if (!place_route(desired, input, &route, label_of(opts->name), ORIGIN_ROUTES,
                            !input->opts->keep_routes)) {
        obstacle = net_object_text(&route);
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE,
                               "the route %s on %s conflicts with it%s", obstacle, route.link.text,
                               net_has_several_paths(input->net, &route) ? ", and has several paths"
                               : route.raw       ? ", and must be removed by hand"
                               : route.automatic ? ", and is managed by the kernel"
                                                 : "; 'setroute replace' replaces it");
        free(obstacle);
    }
}

/* Removes what Railyard has set under the route's name. makeroutes has checked only the present
 * destination, so a route to a former one stays. That is a failure if there is no other. */
static void remove_own_routes(struct desired_state *desired, const struct plan_input *input,
                              const struct route_spec *opts)
{
    struct label owner = label_of(opts->name);
    const struct subnet *former = NULL;
    bool has_present = false;

    FOR_EACH (known, &input->ledger->objects) {
        const struct subnet *to = &known->object.subnet;

        if (known->origin != ORIGIN_ROUTES || !text_equal(known->owner.text, owner.text))
            continue;
        if (to->prefix == opts->to.prefix && subnet_overlaps(to, &opts->to)) {
            remove_route(desired, &known->object, owner);
            has_present = true;
        } else {
            former = to;
        }
    }
    if (former)
        desired_add_diagnostic(
            desired, opts->name, has_present ? MESSAGE_NOTE : MESSAGE_FAILURE,
            "it was set for %s, and that route stays; to remove it, define that destination again",
            subnet_text(former).text);
}

/* Removes a route of the table, whoever has set it. */
static void remove_table_route(struct desired_state *desired, const struct plan_input *input,
                               const struct route_spec *opts)
{
    struct net_object route = route_object(link_for(desired, input, opts), opts->to, &opts->via);
    struct label owner = label_of(opts->name);
    struct net_objects competing = { 0 };

    if (opts->fault) {
        desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE, "%s", opts->fault);
        return;
    }
    remove_own_routes(desired, input, opts);
    list_competing_routes(desired, input, &route, &competing);
    FOR_EACH (rival, &competing) {
        bool is_meant = address_equal(&rival->via, &route.via) &&
                        (!opts->nic || ifname_equal(rival->link, route.link));
        char *text = net_object_text(rival);

        if (!is_meant)
            desired_add_diagnostic(desired, opts->name, MESSAGE_NOTE,
                                   "the route %s on %s is another one, and stays", text,
                                   rival->link.text);
        else if (rival->automatic || rival->raw)
            desired_add_diagnostic(desired, opts->name, MESSAGE_FAILURE,
                                   "the route %s on %s must be removed by hand", text,
                                   rival->link.text);
        else
            remove_route(desired, rival, owner);
        free(text);
    }
    free(competing.items);
}

void desired_add_routes(struct desired_state *desired, const struct plan_input *input)
{
    const struct net_options *opts = input->opts;

    add_default_route(desired, input, 4);
    add_default_route(desired, input, 6);
    FOR_EACH (known, &input->ledger->objects)
        if (known->origin == ORIGIN_ROUTES && opts->scope & SCOPE_ROUTES &&
            opts->route_action == ROUTES_ALL)
            net_config_remove(&desired->config, &known->object, known->owner);
    FOR_EACH (route, &opts->routes)
        (opts->route_action == ROUTES_REMOVE ? remove_table_route : add_table_route)(desired, input,
                                                                                     route);
}
