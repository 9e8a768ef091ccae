/* Each step is also played on a copy of the state, with the side effects that the kernel is known
 * to have, so that a dry run shows what a real one does. */
#include "postscripts/network/plan/diff.h"

#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/plan/effect.h"

struct diff {
    struct net_state state;
    const struct layout *layout;
    struct plan *plan;
    bool *built; /* for each link of the layout */
};

static void add_step(struct diff *diff, struct label owner, const struct change *change,
                     const char *action, const char *from, const char *to)
{
    plan_add(diff->plan, owner.text, action, from, to, change, sizeof(*change));
    effect_play(&diff->state, change);
}

static void set(struct diff *diff, const struct managed_link *managed, struct change change,
                const char *what, const char *from, const char *to)
{
    bool own = text_equal(managed->link.name.text, managed->owner.text);
    char *action =
        xasprintf("set %s%s%s", what, own ? "" : " of ", own ? "" : managed->link.name.text);

    add_step(diff, managed->owner, &change, action, from, to);
    free(action);
}

static void set_number(struct diff *diff, const struct managed_link *managed, struct change change,
                       const char *what, unsigned from, unsigned to)
{
    char old[16], new[16];

    snprintf(old, sizeof(old), "%u", from);
    snprintf(new, sizeof(new), "%u", to);
    if (from != to)
        set(diff, managed, change, what, old, new);
}

/* Only for links that exist by now. */
static struct link current(const struct diff *diff, const struct managed_link *managed)
{
    const struct link *link = net_link(&diff->state, managed->link.name);

    return link ? *link : managed->link;
}

static void set_state(struct diff *diff, const struct managed_link *managed, bool up)
{
    struct change change = { CHANGE_STATE, current(diff, managed) };

    if (change.link.up == up)
        return;
    change.link.up = up;
    set(diff, managed, change, "state", up ? "down" : "up", up ? "up" : "down");
}

static void set_mtu(struct diff *diff, const struct managed_link *managed, unsigned mtu)
{
    struct change change = { CHANGE_MTU, current(diff, managed) };
    unsigned old = change.link.mtu;

    change.link.mtu = mtu;
    if (mtu)
        set_number(diff, managed, change, "MTU", old, mtu);
}

static const char *or_none(const char *name)
{
    return *name ? name : "none";
}

static void set_master(struct diff *diff, const struct managed_link *managed, struct ifname master)
{
    struct change change = { CHANGE_MASTER, current(diff, managed) };
    struct ifname old = change.link.master;

    change.link.master = master;
    if (!ifname_equal(old, master))
        set(diff, managed, change, "master", or_none(old.text), or_none(master.text));
}

static void change_item(struct diff *diff, const struct managed_item *managed,
                        enum change_kind kind)
{
    const struct item *item = &managed->item;
    bool own = item->kind == ITEM_RULE || text_equal(item->link.text, managed->owner.text);
    char *action =
        xasprintf("%s %s", kind == CHANGE_ADD ? "add" : "remove", item_kind_names[item->kind]);
    char *text = item_text(item);
    char *full = xasprintf("%s%s%s", text, own ? "" : " on ", own ? "" : item->link.text);

    add_step(diff, managed->owner, &(struct change){ kind, { item->link }, .item = *item }, action,
             kind == CHANGE_ADD ? NULL : full, kind == CHANGE_ADD ? full : NULL);
    free(action);
    free(text);
    free(full);
}

/* A subnet that has an address throughout keeps its routes, also those that an item cannot
 * describe. */
static bool is_succeeded(const struct diff *diff, const struct item *old)
{
    FOR_EACH (managed, &diff->layout->items)
        if (old->kind == ITEM_ADDRESS && old->subnet.address.version == 4 && !old->via.version &&
            !managed->absent && managed->item.kind == ITEM_ADDRESS &&
            ifname_equal(managed->item.link, old->link) &&
            managed->item.subnet.prefix == old->subnet.prefix &&
            subnet_contains(&old->subnet, &managed->item.subnet.address))
            return true;
    return false;
}

static void remove_items(struct diff *diff, bool succeeded_too)
{
    for (int kind = ITEM_KIND_COUNT - 1; kind >= 0; kind--)
        FOR_EACH (managed, &diff->layout->items)
            if (managed->absent && (int)managed->item.kind == kind &&
                net_item(&diff->state, &managed->item) &&
                (succeeded_too || !is_succeeded(diff, &managed->item)))
                change_item(diff, managed, CHANGE_REMOVE);
}

static void add_items(struct diff *diff)
{
    for (int turn = 0; turn < ITEM_TURNS; turn++) {
        FOR_EACH (managed, &diff->layout->items) {
            const struct item *item = &managed->item, *there = net_item(&diff->state, item);

            if (!managed->absent && item_turn(item) == turn &&
                (!there || (there->leased != item->leased && managed->origin != ORIGIN_FOREIGN)))
                change_item(diff, managed, CHANGE_ADD);
        }
        if (turn == ITEM_ADDRESS)
            remove_items(diff, true);
    }
}

static bool has_steps(const struct plan *plan, struct label owner)
{
    FOR_EACH (step, plan)
        if (text_equal(step->resource, owner.text))
            return true;
    return false;
}

static bool has_route_like(const struct net_state *net, const struct item *route)
{
    FOR_EACH (item, &net->items)
        if (item->kind == ITEM_ROUTE && item->table == MAIN_TABLE &&
            ifname_equal(item->link, route->link) && subnet_equal(&item->subnet, &route->subnet))
            return true;
    return false;
}

/* The kernel makes the route to an address's subnet, but does not mind if somebody removes it. */
static void mend_subnet_routes(struct diff *diff, const struct net_state *now)
{
    FOR_EACH (managed, &diff->layout->items) {
        const struct subnet *address = &managed->item.subnet;
        const struct link *link = net_link(now, managed->item.link);
        struct managed_item route = { route_item(managed->item.link, *address, NULL),
                                      managed->owner };

        if (managed->origin != ORIGIN_NIC || managed->item.kind != ITEM_ADDRESS || !link ||
            !link->carrier || address->prefix == 8 * address_size(&address->address) ||
            has_steps(diff->plan, managed->owner) || has_route_like(now, &route.item))
            continue;
        route.item.extras.protocol = RTPROT_KERNEL;
        if (address->address.version == 4)
            route.item.extras.source = address->address;
        change_item(diff, &route, CHANGE_ADD);
    }
}

/* Whether the link can become the wanted one only by being deleted and made again. */
static bool must_recreate(const struct link *now, const struct link *wanted)
{
    if (wanted->kind < LINK_PARTITION)
        return false;
    if (now->kind != wanted->kind || now->tag != wanted->tag ||
        !ifname_equal(now->parent, wanted->parent) ||
        (now->infiniband != wanted->infiniband && now->kind == LINK_BOND))
        return true;
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (bond_option_info[i].fixed && now->bond.values[i] != wanted->bond.values[i] &&
            !(i == BOND_FAIL_OVER_MAC && now->infiniband))
            return true;
    return false;
}

static void delete_link(struct diff *diff, const struct managed_link *managed)
{
    const struct link *now = net_link(&diff->state, managed->link.name);
    struct change change = { CHANGE_DELETE };
    char *action;

    if (!now || now->kind < LINK_PARTITION ||
        !(managed->absent || must_recreate(now, &managed->link)))
        return;
    change.link = *now;
    /* What lies on it goes first, so that each deletion is a step of its own. */
    FOR_EACH (upper, &diff->layout->links)
        if (upper != managed && ifname_equal(current(diff, upper).parent, change.link.name))
            delete_link(diff, upper);
    action = xasprintf("delete %s", link_kind_names[change.link.kind]);
    add_step(diff, managed->owner, &change, action, change.link.name.text, NULL);
    free(action);
}

static void create_link(struct diff *diff, const struct managed_link *managed)
{
    char *action = xasprintf("create %s", link_kind_names[managed->link.kind]);

    add_step(diff, managed->owner, &(struct change){ CHANGE_CREATE, managed->link }, action, NULL,
             managed->link.name.text);
    free(action);
}

static void set_bond_options(struct diff *diff, const struct managed_link *bond)
{
    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        unsigned old = current(diff, bond).bond.values[i], new = bond->link.bond.values[i];

        if (old != new && !bond_option_info[i].fixed)
            set(diff, bond, (struct change){ CHANGE_BOND_OPTION, bond->link, i },
                bond_option_info[i].name, bond_value_text(i, old).text,
                bond_value_text(i, new).text);
    }
}

static void enslave(struct diff *diff, const struct managed_link *member,
                    const struct managed_link *master)
{
    struct link now = current(diff, member), above = current(diff, master);

    if (ifname_equal(now.master, above.name))
        return;
    if (above.kind == LINK_BOND)
        set_state(diff, member, false);
    /* Failing to take the bond's MTU would cap the bond at 1500 until it is made anew. */
    if (now.mode == IPOIB_DATAGRAM && above.mtu > LARGEST_DATAGRAM_MTU)
        set_mtu(diff, master, USUAL_DATAGRAM_MTU);
    set_master(diff, member, above.name);
}

static bool is_member(const struct managed_link *member, const struct managed_link *master)
{
    return !member->absent && ifname_equal(member->link.master, master->link.name);
}

/* A bond hands its MTU down to its members; a bridge needs theirs first. */
static void finish(struct diff *diff, const struct managed_link *managed)
{
    if (managed->link.kind != LINK_BRIDGE)
        set_mtu(diff, managed, managed->link.mtu);
    FOR_EACH (member, &diff->layout->links)
        if (is_member(member, managed))
            finish(diff, member);
    set_mtu(diff, managed, managed->link.mtu);
    for (int i = 0; i < TUNABLE_COUNT; i++)
        if (managed->controls & CONTROL_TUNABLES ||
            managed->link.index == current(diff, managed).index)
            set_number(diff, managed, (struct change){ CHANGE_TUNABLE, managed->link, i },
                       tunable_names[i], current(diff, managed).tunables[i],
                       managed->link.tunables[i]);
    set_state(diff, managed, managed->link.up);
}

static void build(struct diff *diff, const struct managed_link *managed)
{
    const struct managed_link *parent = layout_link(diff->layout, managed->link.parent);
    const struct link *wanted = &managed->link;
    struct link now;

    if (managed->absent || diff->built[managed - diff->layout->links.items])
        return;
    diff->built[managed - diff->layout->links.items] = true;
    while (parent && layout_link(diff->layout, parent->link.master))
        parent = layout_link(diff->layout, parent->link.master);
    if (parent)
        build(diff, parent);
    FOR_EACH (member, &diff->layout->links)
        if (is_member(member, managed))
            build(diff, member);
    if (!net_link(&diff->state, wanted->name) && wanted->kind >= LINK_PARTITION &&
        !managed->dropped)
        create_link(diff, managed);
    now = current(diff, managed);
    if (now.mode != wanted->mode)
        set(diff, managed, (struct change){ CHANGE_MODE, *wanted }, "mode",
            ipoib_mode_name(now.mode), ipoib_mode_name(wanted->mode));
    set_bond_options(diff, managed);
    FOR_EACH (member, &diff->layout->links)
        if (is_member(member, managed))
            enslave(diff, member, managed);
    if (!text_equal(now.bond.primary, wanted->bond.primary))
        set(diff, managed, (struct change){ CHANGE_PRIMARY, *wanted }, "primary",
            or_none(now.bond.primary), or_none(wanted->bond.primary));
    if (!layout_link(diff->layout, wanted->master)) {
        set_master(diff, managed, wanted->master);
        finish(diff, managed);
    }
}

void diff_plan(const struct net_state *now, const struct layout *layout, struct plan *plan)
{
    struct diff diff = { .layout = layout,
                         .plan = plan,
                         .built = xcalloc(layout->links.count, sizeof(bool)) };

    net_copy(&diff.state, now);
    remove_items(&diff, false);
    FOR_EACH (managed, &layout->links)
        if (!ifname_equal(current(&diff, managed).master, managed->link.master))
            set_master(&diff, managed, (struct ifname){ 0 });
    FOR_EACH (managed, &layout->links)
        delete_link(&diff, managed);
    FOR_EACH (managed, &layout->links)
        build(&diff, managed);
    add_items(&diff);
    mend_subnet_routes(&diff, now);
    net_free(&diff.state);
    free(diff.built);
}
