/* The goal for links that are no longer defined. */
#include "common/text.h"
#include "postscripts/network/plan/goal.h"

static bool is_in_scope(const struct order *order, bool infiniband, const char *name)
{
    return order->scope & (infiniband ? SCOPE_INFINIBAND : SCOPE_ETHERNET) &&
           (!order->only.count || strlist_has(&order->only, name));
}

static bool is_claimed(const struct wants *wants, struct ifname device)
{
    FOR_EACH (want, wants)
        if (want->needed && ifname_equal(want->device, device))
            return true;
    return false;
}

static bool is_dropped(const struct goal *goal, const struct facts *facts,
                       const struct managed_link *known)
{
    const struct want *want = wants_named(&goal->wants, known->nic.text);
    const struct want *owner = wants_named(&goal->wants, known->owner.text);

    /* A NIC that cannot be seen to now keeps all it has, its members too. */
    if (known->install || is_claimed(&goal->wants, known->link.name) ||
        (want && want->needed && !want_is_ready(want)) ||
        (owner && owner->needed && !want_is_ready(owner)))
        return false;
    return is_in_scope(facts->order, known->link.infiniband, known->owner.text);
}

const struct link *link_foreign_user(const struct goal *goal, const struct facts *facts,
                                     struct ifname name)
{
    FOR_EACH (link, &facts->net->links) {
        const struct managed_link *known = layout_link(facts->ledger, link->name);
        bool handled =
            layout_link(&goal->layout, link->name) || (known && is_dropped(goal, facts, known));

        if ((ifname_equal(link->parent, name) || ifname_equal(link->master, name)) && !handled)
            return link;
    }
    return NULL;
}

/* A route through a gateway cannot outlast our address, so it does not count. */
static bool has_foreign_item(const struct facts *facts, struct ifname name)
{
    FOR_EACH (item, &facts->net->items)
        if ((item->kind == ITEM_ADDRESS || !item->via.version) && !item->automatic &&
            ifname_equal(item->link, name) && !layout_item(facts->ledger, item))
            return true;
    return false;
}

/* Whether others have put something on it, or on a link of ours above it. */
static bool serves_others(const struct goal *goal, const struct facts *facts, struct ifname name)
{
    const struct link *self = net_link(facts->net, name);

    if (has_foreign_item(facts, name) || link_foreign_user(goal, facts, name))
        return true;
    FOR_EACH (link, &facts->net->links) {
        const struct managed_link *known = layout_link(facts->ledger, link->name);
        bool above =
            ifname_equal(link->parent, name) || (self && ifname_equal(self->master, link->name));

        if (above && known && is_dropped(goal, facts, known) &&
            serves_others(goal, facts, link->name))
            return true;
    }
    return false;
}

static void drop_link(struct goal *goal, const struct facts *facts,
                      const struct managed_link *known)
{
    const struct link *now = net_link(facts->net, known->link.name);
    struct managed_link managed = { .link = now ? *now : known->link,
                                    .nic = known->nic,
                                    .owner = known->owner,
                                    .dropped = true,
                                    .absent = !now };

    if (now && serves_others(goal, facts, now->name)) {
        if (known->described)
            goal_remark(goal, known->owner.text, MESSAGE_WARNING,
                        "%s is no longer defined, but stays, since others have put something on it",
                        now->name.text);
        managed.link.mtu = 0;
    } else if (now) {
        managed.absent = known->described && now->kind == known->link.kind;
        managed.link.up = now->up && known->before.up;
        managed.link.mtu = 0;
        link_let_go(&managed, known);
        if (ifname_is_set(now->master) && !ifname_is_set(managed.link.master))
            managed.link.up = known->before.up;
    }
    *APPEND(&goal->layout.links) = managed;
}

/* -r. Bridges and other kinds of devices belong to containers and virtual machines. */
static void strip_undefined(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (item, &facts->net->items) {
        const struct link *link = net_link(facts->net, item->link);
        const struct managed_link *managed = layout_link(&goal->layout, item->link);
        const struct want *want = wants_named(&goal->wants, item->link.text);

        if ((want && (want->nic->type == NIC_UNUSED || want->nic->type == NIC_BMC ||
                      want->nic->custom_script)) ||
            (facts->order->only.count && !strlist_has(&facts->order->only, item->link.text)))
            continue;
        if (item->kind != ITEM_ADDRESS || item->automatic || !link || link->kind == LINK_OTHER ||
            link->kind == LINK_BRIDGE || is_claimed(&goal->wants, link->name) ||
            !(facts->order->scope & (link->infiniband ? SCOPE_INFINIBAND : SCOPE_ETHERNET)) ||
            path_uses(&goal->wants.path, facts->net, link->name))
            continue;
        layout_unwant(&goal->layout, item, managed ? managed->owner : label_of(link->name.text));
    }
}

void goal_drop_links(struct goal *goal, const struct facts *facts)
{
    FOR_EACH (known, &facts->ledger->links)
        if (is_dropped(goal, facts, known))
            drop_link(goal, facts, known);
    if (facts->order->remove_undefined && !ifname_is_set(goal->wants.path.in) &&
        !ifname_is_set(goal->wants.path.out))
        goal_remark(goal, "-r", MESSAGE_FAILURE,
                    "the install NIC is not known, so nothing is removed; set IPADDR or MASTER_IP");
    else if (facts->order->remove_undefined)
        strip_undefined(goal, facts);
}
