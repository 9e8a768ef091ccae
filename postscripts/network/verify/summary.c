#include "postscripts/network/verify/summary.h"

#include "common/text.h"

static void add_addresses(struct buffer *text, json_t *facts, const struct net_state *net,
                          struct ifname name)
{
    struct strlist addresses = { 0 };
    char *joined;

    FOR_EACH (object, &net->objects)
        if (object->kind == NET_OBJECT_ADDRESS && !object->automatic &&
            ifname_equal(object->link, name))
            strlist_add(&addresses, subnet_text(&object->subnet).text);
    joined = strlist_join(&addresses, " ");
    buffer_add_text(text, addresses.count ? joined : "no address");
    json_put(facts, "addresses", json_from_list(&addresses));
    free(joined);
    strlist_free(&addresses);
}

static void add_port(struct buffer *text, json_t *facts, const struct port *port)
{
    buffer_printf(text, "%s port %u", port->adapter, port->number);
    json_put_if_set(facts, "adapter", port->adapter);
    json_put(facts, "port", json_integer(port->number));
    if (port->state == PORT_ACTIVE && port->rate > 0) {
        buffer_printf(text, " at %g Gb/s", port->rate);
        json_put(facts, "rate", json_real(port->rate));
    }
}

static void add_members(struct buffer *text, json_t *facts, const struct net_state *net,
                        const struct ports *ports, struct ifname name)
{
    json_t *members = json_must(json_array());

    FOR_EACH (member, &net->links) {
        const struct port *port = ports_under(ports, member);
        json_t *entry;

        if (!ifname_equal(member->master, name))
            continue;
        entry = json_must(json_pack("{sosb}", "interface", json_from_text(member->name.text),
                                    "link", member->carrier));
        buffer_printf(text, "%s%s%s", json_array_size(members) ? " and " : " over ",
                      member->name.text, port ? " (" : "");
        if (port) {
            add_port(text, entry, port);
            buffer_add_char(text, ')');
        }
        json_push(members, entry);
    }
    if (json_array_size(members))
        json_put(facts, "members", json_incref(members));
    json_decref(members);
}

void summary_fill(struct resource *resource, const struct net_state *net, const struct ports *ports,
                  struct ifname name)
{
    const struct link *link = net_link(net, name);
    const struct port *port = ports_under(ports, link);
    struct buffer text = { 0 };

    json_put_if_set(resource->facts, "interface", name.text);
    if (!text_equal(name.text, resource->name))
        buffer_printf(&text, "%s, ", name.text);
    add_addresses(&text, resource->facts, net, name);
    if (port) {
        buffer_add_text(&text, " on ");
        add_port(&text, resource->facts, port);
    }
    add_members(&text, resource->facts, net, ports, name);
    buffer_printf(&text, ", %s", link->carrier ? "link up" : link->up ? "no link" : "down");
    json_put(resource->facts, "link", json_boolean(link->carrier));
    if (link->mode != IPOIB_UNSET) {
        buffer_printf(&text, ", %s", ipoib_mode_name(link->mode));
        json_put_if_set(resource->facts, "mode", ipoib_mode_name(link->mode));
    }
    buffer_printf(&text, ", MTU %u", link->mtu);
    json_put(resource->facts, "mtu", json_integer(link->mtu));
    free(resource->summary);
    resource->summary = buffer_take(&text);
}

void summary_of_route(struct resource *resource, const struct net_object *route)
{
    char *text = net_object_text(route);

    free(resource->summary);
    resource->summary = xasprintf("%s on %s", text, route->link.text);
    json_put_if_set(resource->facts, "interface", route->link.text);
    free(text);
}
