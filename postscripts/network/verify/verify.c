#include "postscripts/network/verify/verify.h"

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/apply/hardware_limits.h"
#include "postscripts/network/verify/diagnose.h"
#include "postscripts/network/verify/summary.h"

/* A bridge without members gets its link from whatever joins it later. */
static bool needs_link(const struct want *want)
{
    return want->nic->addresses.count && !want->master &&
           (want->kind != LINK_BRIDGE || want->nic->lower.count);
}

static bool is_judged(const struct want *want, const struct script_ctx *ctx)
{
    return want->selected && !ctx_has_failed(ctx, want_top(want)->nic->name);
}

/* The first of its addresses that the kernel is still checking, or has found to be taken. */
static const struct item *unproven_address(const struct task *task, const struct want *want)
{
    FOR_EACH (address, &want->nic->addresses) {
        const struct item *item =
            net_item(&task->net, &(struct item){ ITEM_ADDRESS, want->device, *address });

        if (item && (item->tentative || item->duplicate))
            return item;
    }
    return NULL;
}

static bool may_get_link(const struct task *task, const struct link *link)
{
    const struct port *port = ports_under(&task->ports, link);

    return !link->carrier && port && port->state == PORT_ACTIVE;
}

static bool is_pending(const struct task *task, const struct want *want)
{
    const struct link *link = net_link(&task->net, want->device);
    const struct item *address = unproven_address(task, want);
    bool optional = want_top(want)->nic->params.optional;

    if (want->waits_for || !link)
        return want->waits_for && !want->master && !optional;
    /* Nothing waits for what is optional, unless it is about to come. A link that joins the fabric
     * may have its MTU lowered, so that is worth seeing. */
    if (!needs_link(want) || (optional && !link->carrier))
        return may_get_link(task, link) && link->kind == LINK_IPOIB && task->intent_is_stored;
    return !link->carrier || (address && !address->duplicate);
}

static bool device_turned_up(const struct task *task)
{
    FOR_EACH (want, &task->goal.wants)
        if (want->selected && want->waits_for == want)
            FOR_EACH (link, &task->net.links)
                if ((link->kind == LINK_IPOIB || text_equal(link->name.text, want->nic->name)) &&
                    !net_link(&task->before, link->name))
                    return true;
    return false;
}

static bool any_pending(const struct task *task, const struct script_ctx *ctx)
{
    FOR_EACH (want, &task->goal.wants)
        if (is_judged(want, ctx) && is_pending(task, want))
            return true;
    return false;
}

int verdict_await(struct task *task, const struct script_ctx *ctx, struct error *err)
{
    bool waited = false;

    if (task->link_deadline == 0)
        task->link_deadline = ctx_deadline_in(ctx, task->order.wait);
    for (;;) {
        if (device_turned_up(task)) {
            task->surveyed = false;
            return VERIFY_AGAIN;
        }
        if (unmet_settle_clamped(task, ctx))
            return VERIFY_AGAIN;
        if (!any_pending(task, ctx) || clock_now() >= task->link_deadline)
            break;
        if (netlink_wait(task->netlink, task->link_deadline, err) < 0 ||
            netlink_read(task->netlink, &task->net, err) < 0)
            return -1;
        waited = true;
    }
    if (waited)
        ports_read(&task->ports, &task->net);
    return VERIFY_DONE;
}

static void judge_missing(const struct task *task, struct script_ctx *ctx, const struct want *want,
                          enum message_severity severity)
{
    const struct want *missing = want->waits_for;
    char *cause = cause_of_missing(missing, &task->goal.wants, &task->net, &task->ports);
    const char *advice = missing->nic->type != NIC_ETHERNET ? task->driver_advice : NULL;

    /* A dry run cannot know what loading the driver would bring. */
    if (ctx_is_dry(ctx) && ctx_would_change(ctx, DRIVER_RESOURCE) &&
        missing->nic->type != NIC_ETHERNET)
        severity = MESSAGE_WARNING;
    run_find_named(ctx, want->nic->name, severity, FAIL_NIC_MISSING, "%s%s%s%s%s",
                   missing == want ? "" : missing->nic->name, missing == want ? "" : ": ", cause,
                   advice ? "; " : "", advice ? advice : "");
    free(cause);
}

static void judge_link(const struct task *task, struct script_ctx *ctx, const struct want *want,
                       const struct link *link, enum message_severity severity)
{
    const struct item *address = unproven_address(task, want);
    enum failure failure = FAIL_NO_LINK;
    char *cause = cause_of_no_link(link, &task->net, &task->ports, &failure);
    const char *resource = want_top(want)->nic->name;

    if (cause && needs_link(want))
        run_find_named(ctx, resource, severity, failure, "%s", cause);
    else if (cause && want->master && want->master->kind == LINK_BOND)
        ctx_report(ctx, resource, MESSAGE_WARNING, "member %s: %s", link->name.text, cause);
    else if (address && address->duplicate)
        run_find_named(ctx, resource, MESSAGE_FAILURE, FAIL_ADDRESS_IN_USE,
                       "another host on the link already has %s",
                       address_text(&address->subnet.address).text);
    else if (address && link->carrier && !ctx_is_dry(ctx))
        ctx_report(ctx, resource, severity,
                   "the kernel is still checking that %s is free; raise --wait",
                   address_text(&address->subnet.address).text);
    else if (!link->carrier && needs_link(want) && !ctx_is_dry(ctx) && !cause)
        ctx_report(ctx, resource, severity, "something else has taken %s down", link->name.text);
    free(cause);
}

static void judge(const struct task *task, struct script_ctx *ctx, const struct want *want)
{
    const struct link *link = net_link(&task->net, want->device);
    enum message_severity severity =
        want_top(want)->nic->params.optional ? MESSAGE_WARNING : MESSAGE_FAILURE;

    if (want->waits_for) {
        if (!want->master)
            judge_missing(task, ctx, want, severity);
    } else if (link) {
        judge_link(task, ctx, want, link, severity);
    } else if (!ctx_is_dry(ctx)) {
        ctx_report(ctx, want_top(want)->nic->name, MESSAGE_FAILURE, "%s has vanished",
                   want->device.text);
    }
}

void verdict_give(const struct task *task, struct script_ctx *ctx)
{
    /* Members come second, so that a bond with no link at all is said to have none only once. */
    for (int members = 0; members < 2; members++)
        FOR_EACH (want, &task->goal.wants)
            if ((want->master != NULL) == members && is_judged(want, ctx))
                judge(task, ctx, want);
    unmet_report(task, ctx);
    FOR_EACH (want, &task->goal.wants)
        if (want->selected && !want->master && net_link(&task->net, want->device))
            summary_fill(ctx_resource(ctx, want->nic->name), &task->net, &task->ports,
                         want->device);
    FOR_EACH (managed, &task->goal.layout.items)
        if (managed->origin == ORIGIN_ROUTES && net_item(&task->net, &managed->item))
            summary_of_route(ctx_resource(ctx, managed->owner.text), &managed->item);
    if (!ctx->resources.count)
        ctx_log(ctx, "nothing is defined for it to configure");
}
