#include "postscripts/network/context/net_context.h"

int net_context_create(struct net_context **net_ctx, struct script_ctx *ctx,
                       struct net_scope net_scope, struct error *err)
{
    *net_ctx = xcalloc(1, sizeof(**net_ctx));
    if (net_options_read(&(*net_ctx)->opts, ctx, net_scope, err) < 0 ||
        ledger_load(&(*net_ctx)->ledger, err) < 0 ||
        net_options_recall_bonds(&(*net_ctx)->opts, &(*net_ctx)->ledger.config, err) < 0)
        return -1;
    (*net_ctx)->netlink = netlink_open(err);
    return (*net_ctx)->netlink ? 0 : -1;
}

static void forget_observation(struct net_context *net_ctx)
{
    net_free(&net_ctx->before);
    net_config_free(&net_ctx->old_ledger);
    desired_free(&net_ctx->desired);
    pairs_free(&net_ctx->users);
    net_ctx->intent_is_stored = false;
}

void net_context_free(void *state)
{
    struct net_context *net_ctx = state;

    if (!net_ctx)
        return;
    forget_observation(net_ctx);
    net_options_free(&net_ctx->opts);
    netlink_close(net_ctx->netlink);
    ledger_free(&net_ctx->ledger);
    net_free(&net_ctx->net);
    ports_free(&net_ctx->ports);
    strlist_free(&net_ctx->customs_run);
    strlist_free(&net_ctx->deleted);
    strlist_free(&net_ctx->unpersisted);
    free(net_ctx->driver);
    free(net_ctx->driver_advice);
    free(net_ctx);
}

struct plan_input net_context_plan_input(const struct net_context *net_ctx)
{
    return (struct plan_input){ &net_ctx->opts, &net_ctx->before, &net_ctx->ports,
                                &net_ctx->old_ledger };
}

int net_context_observe(struct net_context *net_ctx, struct error *err)
{
    struct plan_input input = net_context_plan_input(net_ctx);

    if (!(net_ctx->observed && net_ctx->net_is_read) &&
        netlink_read(net_ctx->netlink, &net_ctx->net, err) < 0)
        return -1;
    net_ctx->net_is_read = true;
    if (net_ctx->observed)
        return 0;
    forget_observation(net_ctx);
    net_copy(&net_ctx->before, &net_ctx->net);
    net_config_copy(&net_ctx->old_ledger, &net_ctx->ledger.config);
    ports_read(&net_ctx->ports, &net_ctx->net);
    net_ctx->observed = true;
    return desired_build(&net_ctx->desired, &input, err);
}

bool net_context_is_persisted(const struct net_context *net_ctx, const struct script_ctx *ctx)
{
    return net_ctx->backend_was_edited && !ctx_has_failed(ctx, PERSISTENCE_RESOURCE);
}

void net_context_update_ledger(struct net_context *net_ctx, const struct script_ctx *ctx,
                               bool reached)
{
    struct strlist failed = { 0 };

    ctx_list_failed(ctx, &failed);
    net_config_free(&net_ctx->ledger.config);
    net_config_copy(&net_ctx->ledger.config, &net_ctx->old_ledger);
    if (net_context_is_persisted(net_ctx, ctx))
        ledger_take(&net_ctx->ledger.config, &net_ctx->desired.config, &net_ctx->unpersisted,
                    false);
    ledger_take(&net_ctx->ledger.config, &net_ctx->desired.config, &failed, reached);
    strlist_free(&failed);
}

int net_context_record(struct net_context *net_ctx, const struct script_ctx *ctx, bool reached,
                       struct error *err)
{
    net_context_update_ledger(net_ctx, ctx, reached);
    return ledger_store(&net_ctx->ledger, err);
}

struct mgmt_path net_context_path(const struct net_context *net_ctx)
{
    return mgmt_path_find(&net_ctx->net,
                          net_ctx->address_after.version ? &net_ctx->address_after
                                                         : &net_ctx->opts.here,
                          &net_ctx->opts.master);
}
