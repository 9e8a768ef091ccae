#include "postscripts/network/builtins.h"

#include "common/text.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/persist.h"

#define COMMON_OPTIONS                                                                             \
    "  --no-persist      leave the network manager's files alone\n"                                \
    "  --wait SECONDS    how long to wait for links (10; at boot 120)\n"                           \
    "  --disrupt         take steps that interrupt a rail in use\n"
#define INFINIBAND_OPTIONS                                                                         \
    "  --restart-driver  restart openibd, whatever that interrupts\n"                              \
    "  --ibaports=N      accepted; the adapters tell how many ports they have\n"
#define REMOVE_OPTION "  -r                take the addresses off NICs that are not defined\n"
#define INSTALL_OPTION "  -s                configure the install NIC too, with a static address\n"
#define ALL_OPTIONS "[OPTION]...\n" INSTALL_OPTION REMOVE_OPTION COMMON_OPTIONS INFINIBAND_OPTIONS

static const struct builtin_stage *const stages[] = { &driver_stage, &apply_stage,
                                                      &custom_stage, &persistence_stage,
                                                      &verify_stage, NULL };

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    static const struct {
        const struct postscript *postscript;
        struct net_scope net_scope;
    } remits[] = {
        { &postscript_configib, { SCOPE_INFINIBAND, OPERANDS_NICS } },
        { &postscript_configeth, { SCOPE_ETHERNET, OPERANDS_NICS } },
        { &postscript_configbond, { SCOPE_INFINIBAND | SCOPE_ETHERNET, OPERANDS_BOND } },
        { &postscript_setroute, { SCOPE_ROUTES, OPERANDS_ROUTE_ACTION } },
    };
    struct net_scope net_scope = { SCOPE_INFINIBAND | SCOPE_ETHERNET, OPERANDS_NONE };
    struct net_context *net_ctx;
    int result;

    for (size_t i = 0; i < ARRAY_LENGTH(remits); i++)
        if (text_equal(remits[i].postscript->name, ctx->words->items[0]))
            net_scope = remits[i].net_scope;
    result = net_context_create(&net_ctx, ctx, net_scope, err);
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
    "configib",
    "configure the InfiniBand NICs",
    "[OPTION]... [NIC]...\n" REMOVE_OPTION COMMON_OPTIONS INFINIBAND_OPTIONS,
    prepare,
    release,
    stages,
};

const struct postscript postscript_configeth = {
    "configeth",
    "configure the other NICs",
    "[OPTION]... [NIC]...\n" INSTALL_OPTION REMOVE_OPTION COMMON_OPTIONS,
    prepare,
    release,
    stages,
};

const struct postscript postscript_confignetwork = {
    "confignetwork", "configure all NICs", ALL_OPTIONS, prepare, release, stages,
};

const struct postscript postscript_confignics = {
    "confignics", "the same, by its older name", ALL_OPTIONS, prepare, release, stages,
};

const struct postscript postscript_configbond = {
    "configbond",
    "make one bond",
    "[OPTION]... BOND MEMBER[@MEMBER]... [KEY=VALUE[@KEY=VALUE]...]\n" INSTALL_OPTION REMOVE_OPTION
        COMMON_OPTIONS INFINIBAND_OPTIONS,
    prepare,
    release,
    stages,
};

const struct postscript postscript_setroute = {
    "setroute",
    "set the routes that routenames lists",
    "[OPTION]... [add | replace]\n"
    "  add               fail where another route to the destination exists\n"
    "  replace           replace that route; the default\n" COMMON_OPTIONS,
    prepare,
    release,
    stages,
};
