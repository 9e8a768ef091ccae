#include "postscripts/network/model/net_state.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

const char *const net_object_kind_names[NET_OBJECT_KIND_COUNT] = {
    [NET_OBJECT_ADDRESS] = "address",
    [NET_OBJECT_RULE] = "rule",
    [NET_OBJECT_ROUTE] = "route",
};

const char *const tunable_names[TUNABLE_COUNT] = {
    [TUNABLE_ARP_IGNORE] = "arp_ignore",
    [TUNABLE_ARP_ANNOUNCE] = "arp_announce",
    [TUNABLE_RP_FILTER] = "rp_filter",
};

struct ifname ifname_of(const char *text)
{
    struct ifname name = { 0 };

    memcpy(name.text, text, strnlen(text, sizeof(name.text) - 1));
    return name;
}

bool ifname_equal(struct ifname a, struct ifname b)
{
    return text_equal(a.text, b.text);
}

bool ifname_is_set(struct ifname name)
{
    return name.text[0];
}

bool net_object_is_nexthop(const struct net_object *object)
{
    return object->kind == NET_OBJECT_ROUTE && object->raw && ifname_is_set(object->link);
}

bool net_object_equal(const struct net_object *a, const struct net_object *b)
{
    if (a->raw != b->raw && !(net_object_is_nexthop(a) && net_object_is_nexthop(b)))
        return false;
    return a->kind == b->kind && subnet_equal(&a->subnet, &b->subnet) &&
           (a->kind == NET_OBJECT_RULE || ifname_equal(a->link, b->link)) &&
           address_equal(&a->via, &b->via) && a->table == b->table && a->metric == b->metric;
}

int net_object_phase(const struct net_object *object)
{
    return (int)object->kind + (object->kind == NET_OBJECT_ROUTE && object->via.version);
}

char *net_object_text(const struct net_object *object)
{
    struct buffer text = { 0 };

    if (object->kind == NET_OBJECT_RULE && object->raw)
        return xasprintf("at IPv%d priority %u", object->subnet.address.version, object->metric);
    if (object->kind == NET_OBJECT_RULE)
        buffer_add_text(&text, "from ");
    buffer_add_text(&text, object->kind == NET_OBJECT_ROUTE && !object->subnet.prefix
                               ? "default"
                               : subnet_text(&object->subnet).text);
    if (object->via.version)
        buffer_printf(&text, " %s %s", object->kind == NET_OBJECT_ROUTE ? "via" : "peer",
                      address_text(&object->via).text);
    if (object->table && object->table != MAIN_TABLE)
        buffer_printf(&text, " table %u", object->table);
    return buffer_take(&text);
}

struct net_object route_object(struct ifname link, struct subnet to, const struct address *via)
{
    return (struct net_object){
        .kind = NET_OBJECT_ROUTE,
        .link = link,
        .subnet = { subnet_first(&to), to.prefix },
        .via = via ? *via : (struct address){ 0 },
        .table = MAIN_TABLE,
        .metric = to.address.version == 6 ? IPV6_DEFAULT_METRIC : 0,
    };
}

struct link *net_link(const struct net_state *state, struct ifname name)
{
    FOR_EACH (link, &state->links)
        if (ifname_equal(link->name, name))
            return link;
    return NULL;
}

struct ifname net_name_at(const struct net_state *state, int index)
{
    FOR_EACH (link, &state->links)
        if (link->index == index)
            return link->name;
    return (struct ifname){ 0 };
}

struct net_object *net_find_object(const struct net_state *state, const struct net_object *like)
{
    FOR_EACH (object, &state->objects)
        if (net_object_equal(object, like))
            return object;
    return NULL;
}

bool net_has_address(const struct net_state *state, struct ifname link)
{
    FOR_EACH (object, &state->objects)
        if (object->kind == NET_OBJECT_ADDRESS && !object->automatic &&
            ifname_equal(object->link, link))
            return true;
    return false;
}

bool net_has_several_paths(const struct net_state *state, const struct net_object *route)
{
    size_t paths = 0;

    FOR_EACH (object, &state->objects)
        paths += net_object_is_nexthop(object) && object->raw == route->raw;
    return paths > 1;
}

void net_copy(struct net_state *copy, const struct net_state *state)
{
    *copy = (struct net_state){ 0 };
    FOR_EACH (link, &state->links)
        *APPEND(&copy->links) = *link;
    FOR_EACH (object, &state->objects)
        *APPEND(&copy->objects) = *object;
}

void net_free(struct net_state *state)
{
    free(state->links.items);
    free(state->objects.items);
    *state = (struct net_state){ 0 };
}
