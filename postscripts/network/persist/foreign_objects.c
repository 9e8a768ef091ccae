#include "postscripts/network/persist/foreign_objects.h"

#include <sys/socket.h>

#include <linux/rtnetlink.h>

/* Whenever networkd configures a link, it removes the rules that it does not know, and the routes
 * that do not belong to a single link. */
static bool is_always_removed(const struct net_object *object)
{
    return object->kind == NET_OBJECT_RULE || object->raw;
}

/* An undo gives a link its original file back, which does not ask networkd to keep what it finds.
 * What has come by DHCP is for the client to bring back. */
static bool is_removed_by_undo(const struct net_object *object)
{
    return !object->automatic && !object->leased && object->extras.protocol != RTPROT_DHCP;
}

/* True for a rule or route such as a manager's files make. networkd 247 gives rules no protocol. */
static bool may_come_from_files(const struct net_object *object)
{
    return object->kind != NET_OBJECT_ADDRESS &&
           (object->extras.protocol == RTPROT_STATIC ||
            (object->kind == NET_OBJECT_RULE && object->extras.protocol == RTPROT_UNSPEC));
}

static int change(struct net_context *net_ctx, enum net_change_kind kind,
                  const struct net_object *object, struct error *err)
{
    char *text = net_object_text(object);
    int result = netlink_change(
        net_ctx->netlink, &(struct net_change){ kind, { object->link }, .object = *object }, err);

    if (result < 0)
        result =
            error_prefix(err, "the %s %s, which cannot be %s", net_object_kind_names[object->kind],
                         text, kind == CHANGE_ADD ? "restored" : "removed");
    free(text);
    return result;
}

/* An older networkd keeps a route without a link, such as a blackhole, after its file has gone.
 * Every version keeps the routes of a link whose file says so, as Railyard's do. */
static int remove_leftovers(struct net_context *net_ctx, const struct net_state *before,
                            const struct net_state *now, struct error *err)
{
    int result = 0;

    FOR_EACH (object, &now->objects)
        if (may_come_from_files(object) && !net_find_object(before, object) &&
            !net_find_object(&net_ctx->before, object) &&
            !net_config_object(&net_ctx->ledger.config, object) &&
            change(net_ctx, CHANGE_REMOVE, object, err) < 0)
            result = error_prefix(err, "left over");
    return result;
}

int foreign_objects_restore(struct net_context *net_ctx, struct script_ctx *ctx,
                            const struct net_state *before, const struct net_backend *backend,
                            bool undoing, struct error *err)
{
    bool takes_back = undoing && backend->touches_links;
    struct net_state now = { 0 };
    struct error lost;
    int result = netlink_read(net_ctx->netlink, &now, err);
    bool is_read = result == 0;

    if (is_read && takes_back)
        result = remove_leftovers(net_ctx, before, &now, err);
    for (int phase = 0; is_read && phase < NET_OBJECT_PHASES; phase++)
        FOR_EACH (object, &before->objects)
            if (net_object_phase(object) == phase &&
                (is_always_removed(object) || (takes_back && is_removed_by_undo(object))) &&
                !net_find_object(&now, object) &&
                !net_config_object(&net_ctx->ledger.config, object) &&
                change(net_ctx, CHANGE_ADD, object, &lost) < 0)
                ctx_report(ctx, PERSISTENCE_RESOURCE, MESSAGE_WARNING, "%s removed %s",
                           backend->name, lost.text);
    net_free(&now);
    return result;
}
