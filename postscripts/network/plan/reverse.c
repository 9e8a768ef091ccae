#include "postscripts/network/plan/reverse.h"

#include "postscripts/network/plan/diff.h"

/* A link that is made anew takes its VLANs along. */
static void add_dependents(const struct layout *goal, struct strlist *resources)
{
    for (size_t known = 0; known != resources->count;) {
        known = resources->count;
        FOR_EACH (managed, &goal->links) {
            const struct managed_link *parent = layout_link(goal, managed->link.parent);

            if (parent && strlist_has(resources, parent->owner.text))
                strlist_add_once(resources, managed->owner.text);
        }
    }
}

static void reverse_link(const struct managed_link *managed, const struct net_state *before,
                         const struct net_state *now, struct layout *back)
{
    const struct link *old = net_link(before, managed->link.name),
                      *link = net_link(now, managed->link.name);
    struct managed_link reversed = { .link = old ? *old : managed->link,
                                     .owner = managed->owner,
                                     .controls = CONTROL_TUNABLES,
                                     .absent = !old };

    /* A port that has joined its fabric never gives the MTU of a fresh one again. */
    if (old && link && old->mode == IPOIB_DATAGRAM && !old->carrier && old->mtu > link->mtu &&
        link->mtu == USUAL_DATAGRAM_MTU)
        reversed.link.mtu = 0;
    *APPEND(&back->links) = reversed;
    FOR_EACH (item, &before->items)
        if ((!item->automatic || item->verbatim) && ifname_equal(item->link, managed->link.name))
            layout_want(back, item, managed->owner, ORIGIN_CARRIED);
}

static void reverse_item(const struct managed_item *managed, const struct net_state *before,
                         struct layout *back)
{
    const struct item *old = net_item(before, &managed->item);

    if (old)
        layout_want(back, old, managed->owner, ORIGIN_CARRIED);
    else
        layout_unwant(back, &managed->item, managed->owner);
}

void reverse_plan(const struct layout *goal, const struct net_state *before,
                  const struct net_state *now, const struct strlist *resources, struct plan *plan)
{
    struct strlist all = { 0 };
    struct layout back = { 0 };

    FOR_EACH (resource, resources)
        strlist_add(&all, *resource);
    add_dependents(goal, &all);
    FOR_EACH (managed, &goal->links)
        if (strlist_has(&all, managed->owner.text))
            reverse_link(managed, before, now, &back);
    FOR_EACH (managed, &goal->items)
        if (strlist_has(&all, managed->owner.text))
            reverse_item(managed, before, &back);
    diff_plan(now, &back, plan);
    layout_free(&back);
    strlist_free(&all);
}
