#include "postscripts/network/plan/rollback.h"

#include "postscripts/network/plan/diff.h"

/* A link that is made anew takes its VLANs along. */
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

    /* A port that has joined its fabric never gives the MTU of a fresh one again. */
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
