#include "postscripts/network/verify/rails.h"

#include "common/clock.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/verify/diagnose.h"

static bool lacks_link(const struct net_context *net_ctx, const struct nic_binding *binding)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    const struct nic *nic = binding->nic;

    return binding->infiniband && binding->needed && nic->addresses.count && !binding->master &&
           !nic->params.optional && nic->params.at_boot != CHOICE_NO && !(link && link->carrier);
}

static bool any_lacks_link(const struct net_context *net_ctx)
{
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (lacks_link(net_ctx, binding))
            return true;
    return false;
}

/* Explains why the rail has no link. The caller frees the text. */
static char *cause_of(const struct net_context *net_ctx, const struct nic_binding *binding,
                      enum failure *failure)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    char *cause = link ? cause_of_no_link(link, &net_ctx->net, &net_ctx->ports, failure) : NULL;

    if (!cause)
        *failure = link ? FAIL_NO_LINK : FAIL_NIC_MISSING;
    if (!link && binding->waits_for)
        return cause_of_missing(binding->waits_for, &net_ctx->desired.bindings, &net_ctx->net,
                                &net_ctx->ports);
    return cause ? cause : xstrdup("nothing has brought it up");
}

static int await(struct script_ctx *ctx, struct net_context *net_ctx, struct error *err)
{
    double deadline = ctx_deadline_in(ctx, net_ctx->opts.wait);

    for (;;) {
        net_ctx->observed = false; /* a device may have appeared */
        if (net_context_observe(net_ctx, err) < 0)
            return -1;
        if (!any_lacks_link(net_ctx) || clock_now() >= deadline)
            return 0;
        if (netlink_wait(net_ctx->netlink, deadline, err) < 0)
            return -1;
    }
}

void rails_await(struct script_ctx *ctx, struct event *finish)
{
    struct strlist causes = { 0 };
    enum failure failure = FAIL_OTHER;
    struct net_context *net_ctx;
    struct error err;
    char *text;

    if (net_context_create(&net_ctx, ctx, (struct net_scope){ SCOPE_INFINIBAND, OPERANDS_NONE },
                           &err) < 0 ||
        await(ctx, net_ctx, &err) < 0) {
        strlist_add(&causes, err.text);
    } else {
        FOR_EACH (binding, &net_ctx->desired.bindings) {
            text = lacks_link(net_ctx, binding) ? cause_of(net_ctx, binding, &failure) : NULL;
            if (text)
                strlist_addf(&causes, "%s: %s", binding->nic->name, text);
            free(text);
        }
    }
    *finish = (struct event){ EVENT_FINISH };
    text = strlist_join(&causes, "; ");
    if (causes.count)
        event_fail(finish, 1, failure, text);
    free(text);
    strlist_free(&causes);
    net_context_free(net_ctx);
}
