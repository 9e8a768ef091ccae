/* Each step is also simulated on a copy of the state, with the kernel's known side effects, so that
 * a dry run shows the same steps as a real run. */
#include "postscripts/network/plan/diff.h"

#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"

struct diff {
    struct net_state state;
    const struct net_config *config;
    struct plan *plan;
    bool *built; /* for each link of "config": its steps have been planned */
};

static void add_step(struct diff *diff, struct label owner, const struct net_change *change,
                     const char *action, const char *from, const char *to)
{
    plan_add(diff->plan, owner.text, action, from, to, change, sizeof(*change));
    simulate_change(&diff->state, change);
}

static void set(struct diff *diff, const struct managed_link *managed, struct net_change change,
                const char *what, const char *from, const char *to)
{
    bool own = text_equal(managed->link.name.text, managed->owner.text);
    char *action =
        xasprintf("set %s%s%s", what, own ? "" : " of ", own ? "" : managed->link.name.text);

    add_step(diff, managed->owner, &change, action, from, to);
    free(action);
}

static void set_number(struct diff *diff, const struct managed_link *managed,
                       struct net_change change, const char *what, unsigned from, unsigned to)
{
    char old[16], new[16];

    snprintf(old, sizeof(old), "%u", from);
    snprintf(new, sizeof(new), "%u", to);
    if (from != to)
        set(diff, managed, change, what, old, new);
}

/* Returns the link as it is after the steps planned so far. The link must exist by then. */
static struct link current(const struct diff *diff, const struct managed_link *managed)
{
    const struct link *link = net_link(&diff->state, managed->link.name);

    return link ? *link : managed->link;
}

static void set_state(struct diff *diff, const struct managed_link *managed, bool up)
{
    struct net_change change = { CHANGE_STATE, current(diff, managed) };

    if (change.link.up == up)
        return;
    change.link.up = up;
    set(diff, managed, change, "state", up ? "down" : "up", up ? "up" : "down");
}

static void set_mtu(struct diff *diff, const struct managed_link *managed, unsigned mtu)
{
    struct net_change change = { CHANGE_MTU, current(diff, managed) };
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
    struct net_change change = { CHANGE_MASTER, current(diff, managed) };
    struct ifname old = change.link.master;

    change.link.master = master;
    if (!ifname_equal(old, master))
        set(diff, managed, change, "master", or_none(old.text), or_none(master.text));
}

static void change_object(struct diff *diff, const struct managed_object *managed,
                          enum net_change_kind kind)
{
    const struct net_object *object = &managed->object;
    bool own =
        object->kind == NET_OBJECT_RULE || text_equal(object->link.text, managed->owner.text);
    char *action = xasprintf("%s %s", kind == CHANGE_ADD ? "add" : "remove",
                             net_object_kind_names[object->kind]);
    char *text = net_object_text(object);
    char *full = xasprintf("%s%s%s", text, own ? "" : " on ", own ? "" : object->link.text);

    add_step(diff, managed->owner,
             &(struct net_change){ kind, { object->link }, .object = *object }, action,
             kind == CHANGE_ADD ? NULL : full, kind == CHANGE_ADD ? full : NULL);
    free(action);
    free(text);
    free(full);
}

/* True if a wanted address replaces this one in the same subnet. The old one is then removed only
 * after the new one is added, so that the subnet keeps its routes, including those that a
 * net_object cannot describe. */
static bool is_succeeded(const struct diff *diff, const struct net_object *old)
{
    FOR_EACH (managed, &diff->config->objects)
        if (old->kind == NET_OBJECT_ADDRESS && old->subnet.address.version == 4 &&
            !old->via.version && !managed->absent && managed->object.kind == NET_OBJECT_ADDRESS &&
            ifname_equal(managed->object.link, old->link) &&
            managed->object.subnet.prefix == old->subnet.prefix &&
            subnet_contains(&old->subnet, &managed->object.subnet.address))
            return true;
    return false;
}

static void remove_objects(struct diff *diff, bool succeeded_too)
{
    for (int kind = NET_OBJECT_KIND_COUNT - 1; kind >= 0; kind--)
        FOR_EACH (managed, &diff->config->objects)
            if (managed->absent && (int)managed->object.kind == kind &&
                net_find_object(&diff->state, &managed->object) &&
                (succeeded_too || !is_succeeded(diff, &managed->object)))
                change_object(diff, managed, CHANGE_REMOVE);
}

static void add_objects(struct diff *diff)
{
    for (int phase = 0; phase < NET_OBJECT_PHASES; phase++) {
        FOR_EACH (managed, &diff->config->objects) {
            const struct net_object *object = &managed->object,
                                    *there = net_find_object(&diff->state, object);

            if (!managed->absent && net_object_phase(object) == phase &&
                (!there || (there->leased != object->leased && managed->origin != ORIGIN_FOREIGN)))
                change_object(diff, managed, CHANGE_ADD);
        }
        if (phase == NET_OBJECT_ADDRESS)
            remove_objects(diff, true);
    }
}

static bool has_steps(const struct plan *plan, struct label owner)
{
    FOR_EACH (step, plan)
        if (text_equal(step->resource, owner.text))
            return true;
    return false;
}

static bool has_route_like(const struct net_state *net, const struct net_object *route)
{
    FOR_EACH (object, &net->objects)
        if (object->kind == NET_OBJECT_ROUTE && object->table == MAIN_TABLE &&
            ifname_equal(object->link, route->link) &&
            subnet_equal(&object->subnet, &route->subnet))
            return true;
    return false;
}

/* The kernel adds a route to the subnet of each address, but does not restore it if somebody
 * removes it. This does. */
static void restore_subnet_routes(struct diff *diff, const struct net_state *now)
{
    FOR_EACH (managed, &diff->config->objects) {
        const struct subnet *address = &managed->object.subnet;
        const struct link *link = net_link(now, managed->object.link);
        struct managed_object route = { route_object(managed->object.link, *address, NULL),
                                        managed->owner };

        if (managed->origin != ORIGIN_NIC || managed->object.kind != NET_OBJECT_ADDRESS || !link ||
            !link->carrier || address->prefix == 8 * address_size(&address->address) ||
            has_steps(diff->plan, managed->owner) || has_route_like(now, &route.object))
            continue;
        route.object.extras.protocol = RTPROT_KERNEL;
        if (address->address.version == 4)
            route.object.extras.source = address->address;
        change_object(diff, &route, CHANGE_ADD);
    }
}

/* True if the link can get the wanted settings only by being deleted and created again. */
static bool must_recreate(const struct link *now, const struct link *wanted)
{
    const struct link_ops *ops = link_ops(wanted->kind);

    if (!ops->is_virtual)
        return false;
    if (now->kind != wanted->kind || now->tag != wanted->tag ||
        !ifname_equal(now->parent, wanted->parent))
        return true;
    return ops->must_recreate && ops->must_recreate(now, wanted);
}

static void delete_link(struct diff *diff, const struct managed_link *managed)
{
    const struct link *now = net_link(&diff->state, managed->link.name);
    struct net_change change = { CHANGE_DELETE };
    char *action;

    if (!now || !link_ops(now->kind)->is_virtual ||
        !(managed->absent || must_recreate(now, &managed->link)))
        return;
    change.link = *now;
    /* The links on top of it are deleted first, so that each deletion is a step of its own. */
    FOR_EACH (upper, &diff->config->links)
        if (upper != managed && ifname_equal(current(diff, upper).parent, change.link.name))
            delete_link(diff, upper);
    action = xasprintf("delete %s", link_ops(change.link.kind)->name);
    add_step(diff, managed->owner, &change, action, change.link.name.text, NULL);
    free(action);
}

static void create_link(struct diff *diff, const struct managed_link *managed)
{
    char *action = xasprintf("create %s", link_ops(managed->link.kind)->name);

    add_step(diff, managed->owner, &(struct net_change){ CHANGE_CREATE, managed->link }, action,
             NULL, managed->link.name.text);
    free(action);
}

static void set_bond_options(struct diff *diff, const struct managed_link *bond)
{
    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        unsigned old = current(diff, bond).bond.values[i], new = bond->link.bond.values[i];

        if (old != new && !bond_option_info[i].fixed)
            set(diff, bond, (struct net_change){ CHANGE_BOND_OPTION, bond->link, i },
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
    if (link_ops(above.kind)->governs_members)
        set_state(diff, member, false);
    /* A member that cannot take the bond's MTU would limit the bond to 1500 until it is recreated,
     * so lower the bond's MTU first. */
    if (now.mode == IPOIB_DATAGRAM && above.mtu > LARGEST_DATAGRAM_MTU)
        set_mtu(diff, master, USUAL_DATAGRAM_MTU);
    set_master(diff, member, above.name);
}

static bool is_member(const struct managed_link *member, const struct managed_link *master)
{
    return !member->absent && ifname_equal(member->link.master, master->link.name);
}

/* Sets the MTU, tunables and state of a link and its members. A bond passes its MTU on to its
 * members, so it comes first. A bridge's MTU can be set only after its members'. */
static void finish(struct diff *diff, const struct managed_link *managed)
{
    if (managed->link.kind != LINK_BRIDGE)
        set_mtu(diff, managed, managed->link.mtu);
    FOR_EACH (member, &diff->config->links)
        if (is_member(member, managed))
            finish(diff, member);
    set_mtu(diff, managed, managed->link.mtu);
    for (int i = 0; i < TUNABLE_COUNT; i++)
        if (managed->controls & CONTROL_TUNABLES ||
            managed->link.index == current(diff, managed).index)
            set_number(diff, managed, (struct net_change){ CHANGE_TUNABLE, managed->link, i },
                       tunable_names[i], current(diff, managed).tunables[i],
                       managed->link.tunables[i]);
    set_state(diff, managed, managed->link.up);
}

static void build(struct diff *diff, const struct managed_link *managed)
{
    const struct managed_link *parent = net_config_link(diff->config, managed->link.parent);
    const struct link *wanted = &managed->link;
    struct link now;

    if (managed->absent || diff->built[managed - diff->config->links.items])
        return;
    diff->built[managed - diff->config->links.items] = true;
    while (parent && net_config_link(diff->config, parent->link.master))
        parent = net_config_link(diff->config, parent->link.master);
    if (parent)
        build(diff, parent);
    FOR_EACH (member, &diff->config->links)
        if (is_member(member, managed))
            build(diff, member);
    if (!net_link(&diff->state, wanted->name) && link_ops(wanted->kind)->is_virtual &&
        !managed->dropped)
        create_link(diff, managed);
    now = current(diff, managed);
    if (now.mode != wanted->mode)
        set(diff, managed, (struct net_change){ CHANGE_MODE, *wanted }, "mode",
            ipoib_mode_name(now.mode), ipoib_mode_name(wanted->mode));
    set_bond_options(diff, managed);
    FOR_EACH (member, &diff->config->links)
        if (is_member(member, managed))
            enslave(diff, member, managed);
    if (!text_equal(now.bond.primary, wanted->bond.primary))
        set(diff, managed, (struct net_change){ CHANGE_PRIMARY, *wanted }, "primary",
            or_none(now.bond.primary), or_none(wanted->bond.primary));
    if (!net_config_link(diff->config, wanted->master)) {
        set_master(diff, managed, wanted->master);
        finish(diff, managed);
    }
}

void diff_plan(const struct net_state *now, const struct net_config *config, struct plan *plan)
{
    struct diff diff = { .config = config,
                         .plan = plan,
                         .built = xcalloc(config->links.count, sizeof(bool)) };

    net_copy(&diff.state, now);
    remove_objects(&diff, false);
    FOR_EACH (managed, &config->links)
        if (!ifname_equal(current(&diff, managed).master, managed->link.master))
            set_master(&diff, managed, (struct ifname){ 0 });
    FOR_EACH (managed, &config->links)
        delete_link(&diff, managed);
    FOR_EACH (managed, &config->links)
        build(&diff, managed);
    add_objects(&diff);
    restore_subnet_routes(&diff, now);
    net_free(&diff.state);
    free(diff.built);
}

/* Adds the resources that lie on top of the given ones, because recreating a link deletes its
 * children, such as VLANs. */
static void add_dependents(const struct net_config *desired, struct strlist *resources)
{
    for (size_t known = 0; known != resources->count;) {
        known = resources->count;
        FOR_EACH (managed, &desired->links) {
            const struct managed_link *parent = net_config_link(desired, managed->link.parent);

            if (parent && strlist_has(resources, parent->owner.text))
                strlist_add_once(resources, managed->owner.text);
        }
    }
}

static void rollback_link(const struct managed_link *managed, const struct net_state *before,
                          const struct net_state *now, struct net_config *back)
{
    const struct link *old = net_link(before, managed->link.name),
                      *link = net_link(now, managed->link.name);
    struct managed_link reversed = { .link = old ? *old : managed->link,
                                     .owner = managed->owner,
                                     .controls = CONTROL_TUNABLES,
                                     .absent = !old };

    /* Once a port has joined its fabric, it refuses the larger MTU that it had before, so that is
     * not restored. */
    if (old && link && old->mode == IPOIB_DATAGRAM && !old->carrier && old->mtu > link->mtu &&
        link->mtu == USUAL_DATAGRAM_MTU)
        reversed.link.mtu = 0;
    *APPEND(&back->links) = reversed;
    FOR_EACH (object, &before->objects)
        if ((!object->automatic || object->raw) && ifname_equal(object->link, managed->link.name))
            net_config_add(back, object, managed->owner, ORIGIN_CARRIED);
}

static void rollback_object(const struct managed_object *managed, const struct net_state *before,
                            struct net_config *back)
{
    const struct net_object *old = net_find_object(before, &managed->object);

    if (old)
        net_config_add(back, old, managed->owner, ORIGIN_CARRIED);
    else
        net_config_remove(back, &managed->object, managed->owner);
}

void rollback_plan(const struct net_config *desired, const struct net_state *before,
                   const struct net_state *now, const struct strlist *resources, struct plan *plan)
{
    struct strlist all = { 0 };
    struct net_config back = { 0 };

    FOR_EACH (resource, resources)
        strlist_add(&all, *resource);
    add_dependents(desired, &all);
    FOR_EACH (managed, &desired->links)
        if (strlist_has(&all, managed->owner.text))
            rollback_link(managed, before, now, &back);
    FOR_EACH (managed, &desired->objects)
        if (strlist_has(&all, managed->owner.text))
            rollback_object(managed, before, &back);
    diff_plan(now, &back, plan);
    net_config_free(&back);
    strlist_free(&all);
}
