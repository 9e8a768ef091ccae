/* The two stages that change the kernel's links, addresses, rules and routes. apply_stage brings
 * them to the desired state. verify_stage runs last: it repairs what the network manager has
 * disturbed, and then reports on each NIC. */
#include "common/text.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/kernel/link_in_use.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/persist/nm_unmanaged.h"
#include "postscripts/network/plan/diff.h"
#include "postscripts/network/verify/hardware_limits.h"
#include "postscripts/network/verify/rail_survey.h"
#include "postscripts/network/verify/verify.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

static void report_diagnostics(struct script_ctx *ctx, const struct desired_state *desired)
{
    FOR_EACH (binding, &desired->bindings) {
        const char *resource = binding_top(binding)->nic->name;

        if (binding->selected)
            ctx_resource(ctx, resource);
        if (binding->selected && binding->parent &&
            binding_top(binding->parent) != binding_top(binding))
            strlist_add_once(&ctx_resource(ctx, resource)->needs,
                             binding_top(binding->parent)->nic->name);
    }
    FOR_EACH (need, &desired->needs)
        strlist_add_once(&ctx_resource(ctx, need->resource.text)->needs, need->needed.text);
    FOR_EACH (diagnostic, &desired->diagnostics)
        ctx_report_named(ctx, diagnostic->resource.text, diagnostic->severity, FAIL_NIC_DEFINITION,
                         "%s", diagnostic->text);
}

/* Finds out what is using each link that the plan would interrupt. The search reads all of /proc,
 * so the other links are skipped. */
static void find_users(struct net_context *net_ctx)
{
    struct plan plan = { 0 };

    diff_plan(&net_ctx->net, &net_ctx->desired.config, &plan);
    FOR_EACH (step, &plan) {
        const struct net_change *change = step->change;
        char *user;

        if (!change_interrupts(change) || pairs_get(&net_ctx->users, change->link.name.text))
            continue;
        user = link_user(&net_ctx->before, &net_ctx->ports, change->link.name);
        pairs_set(&net_ctx->users, change->link.name.text, user ? user : "");
        free(user);
    }
    plan_free(&plan);
}

/* True if a link that this run deleted exists again. NetworkManager recreates a device for as long
 * as it has a profile for it. */
static bool has_come_back(const struct net_context *net_ctx)
{
    FOR_EACH (managed, &net_ctx->desired.config.links)
        if (managed->dropped && strlist_has(&net_ctx->deleted, managed->link.name.text) &&
            net_link(&net_ctx->net, managed->link.name))
            return true;
    return false;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct net_context *net_ctx = state;

    if (net_context_observe(net_ctx, err) < 0)
        return -1;
    report_diagnostics(ctx, &net_ctx->desired);
    net_ctx->is_contested = net_ctx->is_contested || has_come_back(net_ctx);
    net_ctx->address_after =
        mgmt_path_address_after(&net_ctx->desired.bindings.path, &net_ctx->desired.config);
    ctx->watchdog.master = net_ctx->opts.master;
    ctx->watchdog.after = net_ctx->address_after;
    if (!net_ctx->intent_is_stored)
        find_users(net_ctx);
    return 0;
}

static void plan_for(const struct net_context *net_ctx, const struct net_config *desired,
                     struct plan *steps)
{
    struct plan_input input = net_context_plan_input(net_ctx);

    diff_plan(&net_ctx->net, desired, steps);
    FOR_EACH (step, steps) {
        const struct net_change *change = step->change;
        const char *user = pairs_get(&net_ctx->users, change->link.name.text);
        const struct link *foreign =
            change->kind == CHANGE_DELETE
                ? link_foreign_user(&net_ctx->desired, &input, change->link.name)
                : NULL;

        if (change_interrupts(change) && text_is_set(user))
            step->disrupts = xstrdup(user);
        if (foreign)
            step->refusal = xasprintf("%s depends on it, and this run does not manage that link, "
                                      "so it could not be recreated",
                                      foreign->name.text);
        step->risky =
            mgmt_path_is_at_risk(&net_ctx->desired.bindings.path, &net_ctx->before, change);
    }
}

static void plan(const void *state, struct plan *steps)
{
    const struct net_context *net_ctx = state;

    if (!net_ctx->is_contested)
        plan_for(net_ctx, &net_ctx->desired.config, steps);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct net_context *net_ctx = state;

    rollback_plan(&net_ctx->desired.config, &net_ctx->before, &net_ctx->net, resources, steps);
}

/* The kernel would load the driver by itself, but without the option that the kind needs. */
static int load_module(const struct script_ctx *ctx, const struct link_ops *ops, struct error *err)
{
    const char *const modprobe[] = { "modprobe", ops->kernel.module, ops->kernel.module_option,
                                     NULL };

    if (!ops->kernel.module || sysfs_exists("/sys/module/%s", ops->kernel.module) ||
        !process_can_run(modprobe[0]))
        return 0;
    return process_check(modprobe, ctx->deadline, NULL, err);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct net_change *change = step->change;
    bool undoing = ctx_has_failed(ctx, step->resource);
    struct net_context *net_ctx = state;

    if (!net_ctx->intent_is_stored && net_context_record(net_ctx, ctx, false, err) < 0)
        return -1;
    net_ctx->intent_is_stored = true;
    net_ctx->net_is_read = false;
    if (change->kind == CHANGE_CREATE && load_module(ctx, link_ops(change->link.kind), err) < 0)
        return -1;
    if (change->kind == CHANGE_DELETE)
        strlist_add_once(&net_ctx->deleted, change->link.name.text);
    if (!undoing && (change->kind == CHANGE_MODE || change->kind == CHANGE_MTU))
        return hardware_limits_try(net_ctx, change, err);
    return netlink_change(net_ctx->netlink, change, err);
}

static int record(struct script_ctx *ctx, void *state, struct error *err)
{
    return net_context_record(state, ctx, true, err);
}

static int await_links(struct script_ctx *ctx, void *state, struct error *err)
{
    if (ctx_is_dry(ctx)) { /* the later stages need it to show what they would store */
        net_context_update_ledger(state, ctx, true);
        return VERIFY_DONE;
    }
    return record(ctx, state, err) < 0 ? -1 : verify_wait(state, ctx, err);
}

/* Waits for the links, unless the plan has stopped halfway, in which case they cannot come up
 * yet. */
static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    return ((struct net_context *)state)->is_contested ? record(ctx, state, err)
                                                       : await_links(ctx, state, err);
}

const struct builtin_stage apply_stage = { observe, plan, apply, plan_undo, verify, record };

/* Plans once more, because a network manager may remove settings when it loads its new files.
 * Routes that it has put on a link that Railyard no longer manages are left alone: they look like
 * ours, but come from the installer's configuration. */
static void plan_again(const void *state, struct plan *steps)
{
    const struct net_context *net_ctx = state;
    struct net_config desired = { 0 };

    if (!net_ctx->backend_was_activated && !net_ctx->is_contested)
        return;
    FOR_EACH (link, &net_ctx->desired.config.links)
        *APPEND(&desired.links) = *link;
    FOR_EACH (managed, &net_ctx->desired.config.objects) {
        const struct managed_link *link = net_config_link(&desired, managed->object.link);

        if (!(managed->absent && managed->object.kind == NET_OBJECT_ROUTE && link && link->dropped))
            *APPEND(&desired.objects) = *managed;
    }
    plan_for(net_ctx, &desired, steps);
    net_config_free(&desired);
}

static int report_links(struct script_ctx *ctx, void *state, struct error *err)
{
    struct net_context *net_ctx = state;
    int result = net_ctx->backend_was_activated || net_ctx->is_contested
                     ? await_links(ctx, net_ctx, err)
                     : VERIFY_DONE;

    if (result == VERIFY_DONE) {
        verify_report(net_ctx, ctx);
        rail_survey(net_ctx, ctx, SURVEY_CHECK);
        nm_report_unmanaged(net_ctx, ctx);
    }
    return result;
}

/* Once the network manager has the new settings, a failed NIC is not undone. The manager would
 * reapply the settings, at the latest at the next boot. Undoing its configuration too would undo
 * that of the other NICs, and might cut the node off. */
static const char *undo_obstacle(const struct script_ctx *ctx, const void *state)
{
    return net_context_is_persisted(state, ctx) ? "the network manager already has the new settings"
                                                : NULL;
}

const struct builtin_stage verify_stage = { observe,      plan_again, apply,        plan_undo,
                                            report_links, record,     undo_obstacle };
