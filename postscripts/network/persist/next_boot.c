#include "postscripts/network/persist/next_boot.h"

#include <linux/rtnetlink.h>
#include <string.h>

#include "common/text.h"

static bool wrote_for(const struct config_edit *edit, const char *link)
{
    struct strlist words = { 0 };
    bool wrote;

    if (edit->old && text_starts_with(edit->old, WRITTEN_BY_RAILYARD))
        strlist_split(&words, edit->old, "=" TEXT_BLANKS);
    wrote =
        strlist_has(&words, link) || (!text_starts_with(edit->action, "add") &&
                                      text_starts_with(edit->object, OWN_PROFILE_PREFIX) &&
                                      text_equal(edit->object + strlen(OWN_PROFILE_PREFIX), link));
    strlist_free(&words);
    return wrote;
}

static bool is_accounted_for(const struct net_context *net_ctx, const struct profiles *profiles,
                             struct ifname link)
{
    const struct profile *profile = profiles_find(profiles, link);

    FOR_EACH (known, &net_ctx->old_ledger.objects)
        if (ifname_equal(known->object.link, link))
            return true;
    return net_config_link(&net_ctx->old_ledger, link) || (profile && !profile->foreign);
}

/* True if after a boot the link will have the address (with "as_own") or a way to reach it
 * (without). A link that Railyard has never taken over is assumed to, because others configure
 * it. */
static bool will_have(const struct net_context *net_ctx, const struct profiles *profiles,
                      struct ifname link, const struct address *address, bool as_own)
{
    const struct profile *profile = profiles_find(profiles, link);
    const struct managed_link *managed = net_config_link(&net_ctx->ledger.config, link);

    if (!profile)
        return !managed || !managed->transient;
    FOR_EACH (object, &profile->objects)
        if (as_own ? object->kind == NET_OBJECT_ADDRESS &&
                         address_equal(&object->subnet.address, address)
                   : (object->kind == NET_OBJECT_ADDRESS || object->table == MAIN_TABLE) &&
                         subnet_contains(&object->subnet, address))
            return true;
    return profile->foreign;
}

int next_boot_check_path(const struct net_context *net_ctx, const struct profiles *profiles,
                         const struct config_edits *edits, struct error *err)
{
    struct mgmt_path path = net_context_path(net_ctx);

    if (!edits->count)
        return 0;
    if (!will_have(net_ctx, profiles, path.in, &path.here, true))
        return error_set(err, ERR_REFUSED,
                         "%s would come up without %s, where the node is reached, so nothing is "
                         "written; define that address on it, without ONBOOT=no",
                         path.in.text, address_text(&path.here).text);
    if (!will_have(net_ctx, profiles, path.out, &path.master, false))
        return error_set(err, ERR_REFUSED,
                         "%s would come up without its route to %s, so nothing is written; define "
                         "a gateway or a route",
                         path.out.text, address_text(&path.master).text);
    FOR_EACH (link, &net_ctx->net.links) {
        if (!mgmt_path_uses(&path, &net_ctx->net, link->name) ||
            is_accounted_for(net_ctx, profiles, link->name))
            continue;
        FOR_EACH (edit, edits)
            if (wrote_for(edit, link->name.text))
                return error_set(err, ERR_REFUSED,
                                 "%s configures %s, which leads to the management node, but the "
                                 "ledger has no record of that link; run confignetwork -s first",
                                 edit->object, link->name.text);
    }
    return 0;
}

/* True for an address or route that could have come from an installer's static settings. DHCP
 * clients and routing daemons add theirs again by themselves. */
static bool is_static(const struct net_object *object)
{
    if (object->kind == NET_OBJECT_ADDRESS)
        return !object->automatic && !object->leased;
    return object->kind == NET_OBJECT_ROUTE &&
           (!object->automatic || net_object_is_nexthop(object)) &&
           (object->extras.protocol == RTPROT_BOOT || object->extras.protocol == RTPROT_STATIC);
}

void next_boot_warn(const struct net_context *net_ctx, const struct profiles *profiles,
                    struct config_edits *edits)
{
    FOR_EACH (object, &net_ctx->net.objects) {
        const struct profile *profile = profiles_find(profiles, object->link);
        const struct managed_object *planned = net_config_object(&net_ctx->desired.config, object);
        char *text;

        if (!profile || profile->foreign || !is_static(object) || (planned && planned->absent) ||
            ifname_is_set(profile->link.master) ||
            net_config_object(&net_ctx->ledger.config, object))
            continue;
        text = net_object_text(object);
        strlist_addf(&edits->warnings,
                     "the %s %s on %s is not defined, and is not written for the next boot",
                     net_object_kind_names[object->kind], text, object->link.text);
        free(text);
    }
}
