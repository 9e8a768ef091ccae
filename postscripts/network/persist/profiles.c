#include "postscripts/network/persist/profiles.h"

const struct profile *profiles_find(const struct profiles *profiles, struct ifname name)
{
    FOR_EACH (profile, profiles)
        if (ifname_equal(profile->link.name, name))
            return profile;
    return NULL;
}

bool profiles_overlap(const struct profiles *profiles, const char *addresses)
{
    struct strlist entries = { 0 };
    bool overlaps = false;

    strlist_split(&entries, addresses, ",");
    FOR_EACH (entry, &entries) {
        struct subnet subnet;
        struct error unused;

        if (subnet_parse(*entry, NULL, &subnet, &unused) < 0)
            continue;
        FOR_EACH (profile, profiles)
            FOR_EACH (object, &profile->objects)
                overlaps = overlaps || (object->kind == NET_OBJECT_ADDRESS &&
                                        subnet_overlaps(&object->subnet, &subnet));
    }
    strlist_free(&entries);
    return overlaps;
}

bool profile_is_virtual(const struct profile *profile)
{
    return link_ops(profile->link.kind)->is_virtual && !profile->foreign;
}

static void add_objects(struct profile *profile, const struct net_config *ledger,
                        const struct address *ip)
{
    for (int phase = 0; phase < NET_OBJECT_PHASES; phase++) {
        FOR_EACH (managed, &ledger->objects) {
            const struct net_object *object = &managed->object;

            if (!ifname_equal(object->link, profile->link.name) ||
                net_object_phase(object) != phase)
                continue;
            *APPEND(&profile->objects) = *object;
            profile->foreign = profile->foreign && object->kind != NET_OBJECT_ADDRESS;
            profile->holds_ip = profile->holds_ip || (object->kind == NET_OBJECT_ADDRESS &&
                                                      address_equal(&object->subnet.address, ip));
        }
    }
}

/* Our files replace those that gave the port its MTU or mode. So if the definition sets neither,
 * the values that the port had are written. The MTU of an IPoIB port in datagram mode is not,
 * because it comes from the fabric. */
static void keep_as_found(struct profile *profile, const struct link *found)
{
    struct link *link = &profile->link;

    if (profile->foreign || !link_ops(link->kind)->is_port)
        return;
    if (!(profile->controls & CONTROL_MODE) && found->mode == IPOIB_CONNECTED)
        link->mode = IPOIB_CONNECTED;
    if (profile->controls & (CONTROL_MTU | CONTROL_MODE | CONTROL_MASTER))
        return;
    if (link->kind == LINK_ETHERNET ? found->mtu != ETHERNET_MTU
                                    : link->mode == IPOIB_CONNECTED && found->mtu != CONNECTED_MTU)
        link->mtu = found->mtu;
}

struct builder {
    struct profiles *profiles;
    const struct net_config *ledger;
    const struct net_state *net;
    const struct address *ip;
    struct strlist seen;
};

static void add_profile(struct builder *builder, struct ifname name)
{
    const struct managed_link *managed = net_config_link(builder->ledger, name);
    const struct link *live = net_link(builder->net, name);
    struct profile profile = { .foreign = true, .index = live ? live->index : 0 };

    if (strlist_has(&builder->seen, name.text) || (managed ? managed->transient : !live))
        return;
    strlist_add(&builder->seen, name.text);
    profile.link = managed
                       ? managed->link
                       : (struct link){ live->name, live->kind, .infiniband = live->infiniband };
    profile.controls = managed ? managed->controls : 0;
    profile.foreign = !(managed && managed->described) && !(profile.controls & CONTROL_MASTER);
    if (!(profile.controls & CONTROL_MTU))
        profile.link.mtu = 0;
    if (!(profile.controls & CONTROL_MODE))
        profile.link.mode = IPOIB_UNSET;
    if (!(profile.controls & CONTROL_MASTER))
        profile.link.master = (struct ifname){ 0 };
    if (ifname_is_set(profile.link.parent))
        add_profile(builder, profile.link.parent);
    FOR_EACH (member, &builder->ledger->links) {
        if (member->controls & CONTROL_MASTER && ifname_equal(member->link.master, name)) {
            add_profile(builder, member->link.name);
            profile.foreign = false;
        }
    }
    add_objects(&profile, builder->ledger, builder->ip);
    /* A link such as a bond that others created, and that only got an address from Railyard, stays
     * unmanaged, because only they know how to create it. */
    if (profile.link.kind == LINK_OTHER ||
        (link_ops(profile.link.kind)->is_virtual && !(managed && managed->described)))
        profile.foreign = true;
    if (managed)
        keep_as_found(&profile, &managed->before);
    *APPEND(builder->profiles) = profile;
}

void profiles_build(struct profiles *profiles, const struct net_config *ledger,
                    const struct net_state *net, const struct address *ip)
{
    struct builder builder = { profiles, ledger, net, ip };

    *profiles = (struct profiles){ 0 };
    FOR_EACH (managed, &ledger->links)
        add_profile(&builder, managed->link.name);
    FOR_EACH (managed, &ledger->objects)
        add_profile(&builder, managed->object.link);
    strlist_free(&builder.seen);
}

void profiles_free(struct profiles *profiles)
{
    FOR_EACH (profile, profiles)
        free(profile->objects.items);
    free(profiles->items);
    *profiles = (struct profiles){ 0 };
}
