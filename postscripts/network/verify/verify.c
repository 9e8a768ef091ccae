#include "postscripts/network/verify/verify.h"

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/apply/hardware_limits.h"
#include "postscripts/network/verify/diagnose.h"
#include "postscripts/network/verify/summary.h"

/* A bridge without members gets its link from whatever joins it later. */
static bool needs_link(const struct nic_binding *binding)
{
    return binding->nic->addresses.count && !binding->master &&
           (binding->kind != LINK_BRIDGE || binding->nic->lower.count);
}

static bool is_judged(const struct nic_binding *binding, const struct script_ctx *ctx)
{
    return binding->selected && !ctx_has_failed(ctx, binding_top(binding)->nic->name);
}

/* The first of its addresses that the kernel is still checking, or has found to be taken. */
static const struct net_object *unproven_address(const struct net_context *net_ctx,
                                                 const struct nic_binding *binding)
{
    FOR_EACH (address, &binding->nic->addresses) {
        const struct net_object *object = net_find_object(
            &net_ctx->net, &(struct net_object){ NET_OBJECT_ADDRESS, binding->device, *address });

        if (object && (object->tentative || object->duplicate))
            return object;
    }
    return NULL;
}

static bool may_get_link(const struct net_context *net_ctx, const struct link *link)
{
    const struct port *port = ports_under(&net_ctx->ports, link);

    return !link->carrier && port && port->state == PORT_ACTIVE;
}

static bool is_pending(const struct net_context *net_ctx, const struct nic_binding *binding)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    const struct net_object *address = unproven_address(net_ctx, binding);
    bool optional = binding_top(binding)->nic->params.optional;

    if (binding->waits_for || !link)
        return binding->waits_for && !binding->master && !optional;
    /* Nothing waits for what is optional, unless it is about to come. A link that joins the fabric
     * may have its MTU lowered, so that is worth seeing. */
    if (!needs_link(binding) || (optional && !link->carrier))
        return may_get_link(net_ctx, link) && link->kind == LINK_IPOIB && net_ctx->intent_is_stored;
    return !link->carrier || (address && !address->duplicate);
}

static bool device_turned_up(const struct net_context *net_ctx)
{
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (binding->selected && binding->waits_for == binding)
            FOR_EACH (link, &net_ctx->net.links)
                if ((link->kind == LINK_IPOIB || text_equal(link->name.text, binding->nic->name)) &&
                    !net_link(&net_ctx->before, link->name))
                    return true;
    return false;
}

static bool any_pending(const struct net_context *net_ctx, const struct script_ctx *ctx)
{
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (is_judged(binding, ctx) && is_pending(net_ctx, binding))
            return true;
    return false;
}

int verify_wait(struct net_context *net_ctx, const struct script_ctx *ctx, struct error *err)
{
    bool waited = false;

    if (net_ctx->link_deadline == 0)
        net_ctx->link_deadline = ctx_deadline_in(ctx, net_ctx->opts.wait);
    for (;;) {
        if (device_turned_up(net_ctx)) {
            net_ctx->observed = false;
            return VERIFY_AGAIN;
        }
        if (hardware_limits_accept_clamped(net_ctx, ctx))
            return VERIFY_AGAIN;
        if (!any_pending(net_ctx, ctx) || clock_now() >= net_ctx->link_deadline)
            break;
        if (netlink_wait(net_ctx->netlink, net_ctx->link_deadline, err) < 0 ||
            netlink_read(net_ctx->netlink, &net_ctx->net, err) < 0)
            return -1;
        waited = true;
    }
    if (waited)
        ports_read(&net_ctx->ports, &net_ctx->net);
    return VERIFY_DONE;
}

static void judge_missing(const struct net_context *net_ctx, struct script_ctx *ctx,
                          const struct nic_binding *binding, enum message_severity severity)
{
    const struct nic_binding *missing = binding->waits_for;
    char *cause =
        cause_of_missing(missing, &net_ctx->desired.bindings, &net_ctx->net, &net_ctx->ports);
    const char *advice = missing->nic->type != NIC_ETHERNET ? net_ctx->driver_advice : NULL;

    /* A dry run cannot know what loading the driver would bring. */
    if (ctx_is_dry(ctx) && ctx_would_change(ctx, DRIVER_RESOURCE) &&
        missing->nic->type != NIC_ETHERNET)
        severity = MESSAGE_WARNING;
    run_find_named(ctx, binding->nic->name, severity, FAIL_NIC_MISSING, "%s%s%s%s%s",
                   missing == binding ? "" : missing->nic->name, missing == binding ? "" : ": ",
                   cause, advice ? "; " : "", advice ? advice : "");
    free(cause);
}

static void judge_link(const struct net_context *net_ctx, struct script_ctx *ctx,
                       const struct nic_binding *binding, const struct link *link,
                       enum message_severity severity)
{
    const struct net_object *address = unproven_address(net_ctx, binding);
    enum failure failure = FAIL_NO_LINK;
    char *cause = cause_of_no_link(link, &net_ctx->net, &net_ctx->ports, &failure);
    const char *resource = binding_top(binding)->nic->name;

    if (cause && needs_link(binding))
        run_find_named(ctx, resource, severity, failure, "%s", cause);
    else if (cause && binding->master && binding->master->kind == LINK_BOND)
        ctx_report(ctx, resource, MESSAGE_WARNING, "member %s: %s", link->name.text, cause);
    else if (address && address->duplicate)
        run_find_named(ctx, resource, MESSAGE_FAILURE, FAIL_ADDRESS_IN_USE,
                       "another host on the link already has %s",
                       address_text(&address->subnet.address).text);
    else if (address && link->carrier && !ctx_is_dry(ctx))
        ctx_report(ctx, resource, severity,
                   "the kernel is still checking that %s is free; raise --wait",
                   address_text(&address->subnet.address).text);
    else if (!link->carrier && needs_link(binding) && !ctx_is_dry(ctx) && !cause)
        ctx_report(ctx, resource, severity, "something else has taken %s down", link->name.text);
    free(cause);
}

static void judge(const struct net_context *net_ctx, struct script_ctx *ctx,
                  const struct nic_binding *binding)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    enum message_severity severity =
        binding_top(binding)->nic->params.optional ? MESSAGE_WARNING : MESSAGE_FAILURE;

    if (binding->waits_for) {
        if (!binding->master)
            judge_missing(net_ctx, ctx, binding, severity);
    } else if (link) {
        judge_link(net_ctx, ctx, binding, link, severity);
    } else if (!ctx_is_dry(ctx)) {
        ctx_report(ctx, binding_top(binding)->nic->name, MESSAGE_FAILURE, "%s has vanished",
                   binding->device.text);
    }
}

void verify_report(const struct net_context *net_ctx, struct script_ctx *ctx)
{
    /* Members come second, so that a bond with no link at all is said to have none only once. */
    for (int members = 0; members < 2; members++)
        FOR_EACH (binding, &net_ctx->desired.bindings)
            if ((binding->master != NULL) == members && is_judged(binding, ctx))
                judge(net_ctx, ctx, binding);
    hardware_limits_report(net_ctx, ctx);
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (binding->selected && !binding->master && net_link(&net_ctx->net, binding->device))
            summary_fill(ctx_resource(ctx, binding->nic->name), &net_ctx->net, &net_ctx->ports,
                         binding->device);
    FOR_EACH (managed, &net_ctx->desired.config.objects)
        if (managed->origin == ORIGIN_ROUTES && net_find_object(&net_ctx->net, &managed->object))
            summary_of_route(ctx_resource(ctx, managed->owner.text), &managed->object);
    if (!ctx->resources.count)
        ctx_log(ctx, "nothing is defined for it to configure");
}
