#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/plan/diff.h"

#include <string.h>

static void remove_object(struct net_state *state, size_t at)
{
    state->objects.items[at] = state->objects.items[--state->objects.count];
}

static void lose_objects(struct net_state *state, struct ifname name, bool ipv4_addresses_too)
{
    for (size_t i = state->objects.count; i-- > 0;) {
        const struct net_object *object = &state->objects.items[i];

        if (object->kind != NET_OBJECT_RULE && ifname_equal(object->link, name) &&
            (ipv4_addresses_too || object->kind == NET_OBJECT_ROUTE ||
             object->subnet.address.version == 6))
            remove_object(state, i);
    }
}

static void take_down(struct net_state *state, struct link *link)
{
    link->up = false;
    lose_objects(state, link->name, false);
    FOR_EACH (child, &state->links)
        if (ifname_equal(child->parent, link->name))
            take_down(state, child);
}

static void delete_link(struct net_state *state, struct link *link)
{
    struct link gone = *link;

    *link = state->links.items[--state->links.count];
    lose_objects(state, gone.name, true);
    for (size_t i = 0; i < state->links.count;) {
        struct link *other = &state->links.items[i++];

        if (ifname_equal(other->master, gone.name)) {
            other->master = (struct ifname){ 0 };
            if (link_ops(gone.kind)->governs_members)
                take_down(state, other);
        }
        if (ifname_equal(other->parent, gone.name)) {
            delete_link(state, other);
            i = 0;
        }
    }
}

static void create_link(struct net_state *state, struct link link)
{
    const struct link *parent = net_link(state, link.parent);
    const struct link_ops *ops = link_ops(link.kind);

    link.index = -1;
    link.up = false;
    link.master = (struct ifname){ 0 };
    link.mode = ops->initial_mode;
    link.mtu = ops->initial_mtu ? ops->initial_mtu : parent ? parent->mtu : ETHERNET_MTU;
    memset(link.tunables, 0, sizeof(link.tunables));
    memset(link.bond.primary, 0, sizeof(link.bond.primary));
    *APPEND(&state->links) = link;
}

static void set_master(struct net_state *state, struct link *link, struct ifname name)
{
    const struct link *old = net_link(state, link->master), *new = net_link(state, name);

    link->master = name;
    if (old && link_ops(old->kind)->governs_members)
        take_down(state, link);
    if (new &&link_ops(new->kind)->governs_members) {
        link->up = true;
        link->mtu = new->mtu;
    }
}

static void set_mtu(struct net_state *state, struct link *link, unsigned mtu)
{
    link->mtu = mtu;
    FOR_EACH (other, &state->links)
        if ((link_ops(link->kind)->governs_members && ifname_equal(other->master, link->name)) ||
            (link_ops(other->kind)->bounded_by_parent && ifname_equal(other->parent, link->name) &&
             other->mtu > mtu))
            set_mtu(state, other, mtu);
}

static void simulate_on_link(struct net_state *state, struct link *link,
                             const struct net_change *change)
{
    const struct link *wanted = &change->link;

    switch (change->kind) {
    case CHANGE_DELETE:
        delete_link(state, link);
        break;
    case CHANGE_MODE:
        link->mode = wanted->mode;
        link->mtu = link->mode == IPOIB_CONNECTED ? CONNECTED_MTU : USUAL_DATAGRAM_MTU;
        break;
    case CHANGE_MTU:
        set_mtu(state, link, wanted->mtu);
        break;
    case CHANGE_STATE:
        if (wanted->up)
            link->up = true;
        else
            take_down(state, link);
        break;
    case CHANGE_MASTER:
        set_master(state, link, wanted->master);
        break;
    case CHANGE_BOND_OPTION:
        link->bond.values[change->which] = wanted->bond.values[change->which];
        break;
    case CHANGE_PRIMARY:
        memcpy(link->bond.primary, wanted->bond.primary, sizeof(link->bond.primary));
        break;
    default:
        link->tunables[change->which] = wanted->tunables[change->which];
    }
}

void simulate_change(struct net_state *state, const struct net_change *change)
{
    struct link *link = net_link(state, change->link.name);

    if (change->kind == CHANGE_ADD || change->kind == CHANGE_REMOVE) {
        const struct net_object *there = net_find_object(state, &change->object);

        if (there)
            remove_object(state, (size_t)(there - state->objects.items));
        if (change->kind == CHANGE_ADD)
            *APPEND(&state->objects) = change->object;
    } else if (change->kind == CHANGE_CREATE) {
        create_link(state, change->link);
    } else if (link) {
        simulate_on_link(state, link, change);
    }
}
