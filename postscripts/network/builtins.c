/* The network built-ins: confignetwork, confignics, configeth, configib, configbond and setroute.
 * They all run the same stages, and differ only in the scope that their descriptors give them. */
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/persist.h"

static const struct builtin_stage *const stages[] = { &driver_stage, &apply_stage,
                                                      &custom_stage, &persistence_stage,
                                                      &verify_stage, NULL };

static struct net_scope scope_of(const struct builtin *builtin)
{
    if (builtin->configures & CONFIGURES_BOND)
        return (struct net_scope){ SCOPE_INFINIBAND | SCOPE_ETHERNET, OPERANDS_BOND };
    if (builtin->configures & CONFIGURES_ROUTES)
        return (struct net_scope){ SCOPE_ROUTES, OPERANDS_ROUTE_ACTION };
    return (struct net_scope){
        .scope = (builtin->configures & CONFIGURES_RAILS ? SCOPE_INFINIBAND : 0U) |
                 (builtin->configures & CONFIGURES_OTHER_NICS ? SCOPE_ETHERNET : 0U),
        .operands = builtin->operands.max ? OPERANDS_NICS : OPERANDS_NONE,
    };
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct net_context *net_ctx;
    int result = net_context_create(&net_ctx, ctx, scope_of(ctx->builtin), err);

    *state = net_ctx;
    return result;
}

static void release(void *state)
{
    struct net_context *net_ctx = state;

    if (net_ctx)
        persistence_free(net_ctx->persistence);
    net_context_free(net_ctx);
}

const struct postscript postscript_configib = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_configeth = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_confignetwork = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_confignics = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_configbond = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_setroute = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
