#include "postscripts/network/verify/hardware_limits.h"

#include <errno.h>

#include "postscripts/network/kinds/link_ops.h"

/* Accepts the MTU that the hardware provides. A bond and its members share one MTU, so it applies
 * to all of them. */
static void settle_mtu(struct net_config *desired, struct managed_link *refusing, unsigned mtu)
{
    struct managed_link *master = net_config_link(desired, refusing->link.master);
    const struct managed_link *top =
        master && link_ops(master->link.kind)->governs_members ? master : refusing;

    FOR_EACH (managed, &desired->links) {
        if (managed != top && !(link_ops(top->link.kind)->governs_members &&
                                ifname_equal(managed->link.master, top->link.name)))
            continue;
        if (!managed->mtu_refused && managed->controls & CONTROL_MTU)
            managed->mtu_refused = managed->link.mtu;
        managed->link.mtu = mtu;
    }
}

static int read_mtu(struct net_context *net_ctx, struct ifname name, unsigned *mtu,
                    struct error *err)
{
    const struct link *link;

    if (netlink_read(net_ctx->netlink, &net_ctx->net, err) < 0)
        return -1;
    link = net_link(&net_ctx->net, name);
    if (!link)
        return error_set(err, ERR_NOT_FOUND, "%s no longer exists", name.text);
    *mtu = link->mtu;
    return 0;
}

static bool is_refusal(void)
{
    return errno == EINVAL || errno == ERANGE || errno == EOPNOTSUPP;
}

static int try_mtu(struct net_context *net_ctx, struct managed_link *managed,
                   struct net_change change, struct error *err)
{
    unsigned asked = change.link.mtu, old = 0, got = 0;
    int result;

    /* its bond has refused this MTU since the step was planned */
    if (managed->mtu_refused == asked)
        return APPLY_NO_EFFECT;
    if (read_mtu(net_ctx, change.link.name, &old, err) < 0)
        return -1;
    result = netlink_change(net_ctx->netlink, &change, err);
    /* Ask for the largest MTU of datagram mode instead. The fabric then lowers that to its own
     * limit. */
    if (result < 0 && is_refusal() && change.link.infiniband && asked > LARGEST_DATAGRAM_MTU) {
        change.link.mtu = LARGEST_DATAGRAM_MTU;
        result = netlink_change(net_ctx->netlink, &change, err);
    }
    if ((result < 0 && !is_refusal()) || read_mtu(net_ctx, change.link.name, &got, err) < 0)
        return -1;
    if (got != asked && asked == managed->link.mtu)
        settle_mtu(&net_ctx->desired.config, managed, got);
    return got == old ? APPLY_NO_EFFECT : APPLY_DONE;
}

int hardware_limits_try(struct net_context *net_ctx, const struct net_change *change,
                        struct error *err)
{
    struct managed_link *managed = net_config_link(&net_ctx->desired.config, change->link.name);

    if (change->kind == CHANGE_MTU)
        return try_mtu(net_ctx, managed, *change, err);
    if (netlink_change(net_ctx->netlink, change, err) == 0)
        return APPLY_DONE;
    if (!is_refusal() || change->link.mode != IPOIB_CONNECTED)
        return -1;
    managed->mode_refused = managed->controls & CONTROL_MODE;
    managed->link.mode = IPOIB_DATAGRAM;
    return APPLY_NO_EFFECT;
}

bool hardware_limits_accept_clamped(struct net_context *net_ctx, const struct script_ctx *ctx)
{
    bool settled = false;

    FOR_EACH (managed, &net_ctx->desired.config.links) {
        const struct link *link = net_link(&net_ctx->net, managed->link.name);

        if (link && link->mode == IPOIB_DATAGRAM && link->mtu < managed->link.mtu &&
            !ctx_has_failed(ctx, managed->owner.text)) {
            settle_mtu(&net_ctx->desired.config, managed, link->mtu);
            settled = true;
        }
    }
    return settled;
}

static const char *mtu_cause(const struct managed_link *managed)
{
    if (!managed->link.infiniband)
        return "the device refuses it";
    if (managed->mtu_refused > LARGEST_DATAGRAM_MTU)
        return "only connected mode allows it";
    return "the fabric allows no more; the subnet manager sets the limit for each partition";
}

void hardware_limits_report(const struct net_context *net_ctx, struct script_ctx *ctx)
{
    FOR_EACH (managed, &net_ctx->desired.config.links) {
        const struct managed_link *master =
            net_config_link(&net_ctx->desired.config, managed->link.master);

        if (managed->mode_refused)
            ctx_report(ctx, managed->owner.text, MESSAGE_UNMET,
                       "%s stays in datagram mode: its driver refuses connected mode, as those of "
                       "ConnectX-4 and later do",
                       managed->link.name.text);
        if (managed->mtu_refused && managed->mtu_is_asked && !(master && master->mtu_refused))
            ctx_report(ctx, managed->owner.text, MESSAGE_UNMET, "the MTU of %s is %u, not %u: %s",
                       managed->link.name.text, managed->link.mtu, managed->mtu_refused,
                       mtu_cause(managed));
    }
}
