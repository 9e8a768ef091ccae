/* The stage that brings the kernel's links, addresses and routes to the goal. */
#include "common/text.h"
#include "postscripts/network/apply/hardware_limits.h"
#include "postscripts/network/kernel/users.h"
#include "postscripts/network/plan/diff.h"
#include "postscripts/network/plan/reverse.h"
#include "postscripts/network/task.h"
#include "postscripts/network/verify/verify.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

static void pass_on_remarks(struct script_ctx *ctx, const struct goal *goal)
{
    FOR_EACH (want, &goal->wants) {
        const char *resource = want_top(want)->nic->name;

        if (want->selected)
            ctx_resource(ctx, resource);
        if (want->selected && want->parent && want_top(want->parent) != want_top(want))
            strlist_add_once(&ctx_resource(ctx, resource)->needs,
                             want_top(want->parent)->nic->name);
    }
    FOR_EACH (need, &goal->needs)
        strlist_add_once(&ctx_resource(ctx, need->resource.text)->needs, need->needed.text);
    FOR_EACH (remark, &goal->remarks)
        run_find_named(ctx, remark->resource.text, remark->severity, FAIL_NIC_DEFINITION, "%s",
                       remark->text);
}

/* Looking for users reads all of /proc, so it is done only for a step that would matter. */
static void find_users(struct task *task)
{
    struct plan plan = { 0 };

    diff_plan(&task->net, &task->goal.layout, &plan);
    FOR_EACH (step, &plan) {
        const struct change *change = step->change;
        char *user;

        if (!change_interrupts(change) || pairs_get(&task->users, change->link.name.text))
            continue;
        user = link_user(&task->before, &task->ports, change->link.name);
        pairs_set(&task->users, change->link.name.text, user ? user : "");
        free(user);
    }
    plan_free(&plan);
}

/* NetworkManager makes a device again for as long as it has the profile. */
static bool has_come_back(const struct task *task)
{
    FOR_EACH (managed, &task->goal.layout.links)
        if (managed->dropped && strlist_has(&task->deleted, managed->link.name.text) &&
            net_link(&task->net, managed->link.name))
            return true;
    return false;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;

    if (task_observe(task, err) < 0)
        return -1;
    pass_on_remarks(ctx, &task->goal);
    task->is_contested = task->is_contested || has_come_back(task);
    task->address_after = path_address_after(&task->goal.wants.path, &task->goal.layout);
    ctx->watchdog.master = task->order.master;
    ctx->watchdog.after = task->address_after;
    if (!task->intent_is_stored)
        find_users(task);
    return 0;
}

static void plan_for(const struct task *task, const struct layout *goal, struct plan *steps)
{
    struct facts facts = task_facts(task);

    diff_plan(&task->net, goal, steps);
    FOR_EACH (step, steps) {
        const struct change *change = step->change;
        const char *user = pairs_get(&task->users, change->link.name.text);
        const struct link *foreign = change->kind == CHANGE_DELETE
                                         ? link_foreign_user(&task->goal, &facts, change->link.name)
                                         : NULL;

        if (change_interrupts(change) && text_is_set(user))
            step->disrupts = xstrdup(user);
        if (foreign)
            step->refusal =
                xasprintf("%s depends on it, and is not this run's to remake", foreign->name.text);
        step->risky = path_is_at_risk(&task->goal.wants.path, &task->before, change);
    }
}

static void plan(const void *state, struct plan *steps)
{
    const struct task *task = state;

    if (!task->is_contested)
        plan_for(task, &task->goal.layout, steps);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct task *task = state;

    reverse_plan(&task->goal.layout, &task->before, &task->net, resources, steps);
}

/* Left to the kernel, loading the driver would also make a bond0 that nobody asked for. */
static int load_bonding(const struct script_ctx *ctx, struct error *err)
{
    static const char *const modprobe[] = { "modprobe", "bonding", "max_bonds=0", NULL };

    if (sysfs_exists("/sys/module/bonding") || !process_can_run(modprobe[0]))
        return 0;
    return process_check(modprobe, ctx->deadline, NULL, err);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct change *change = step->change;
    bool undoing = ctx_has_failed(ctx, step->resource);
    struct task *task = state;

    if (!task->intent_is_stored && task_record(task, ctx, false, err) < 0)
        return -1;
    task->intent_is_stored = true;
    task->net_is_read = false;
    if (change->kind == CHANGE_CREATE && change->link.kind == LINK_BOND &&
        load_bonding(ctx, err) < 0)
        return -1;
    if (change->kind == CHANGE_DELETE)
        strlist_add_once(&task->deleted, change->link.name.text);
    if (!undoing && (change->kind == CHANGE_MODE || change->kind == CHANGE_MTU))
        return unmet_try(task, change, err);
    return netlink_change(task->netlink, change, err);
}

static int record(struct script_ctx *ctx, void *state, struct error *err)
{
    return task_record(state, ctx, true, err);
}

static int await_links(struct script_ctx *ctx, void *state, struct error *err)
{
    if (ctx_is_dry(ctx)) { /* so that the next stages can tell what they would keep */
        task_take_goal(state, ctx, true);
        return VERIFY_DONE;
    }
    return record(ctx, state, err) < 0 ? -1 : verdict_await(state, ctx, err);
}

/* No link can be expected of a plan that has stopped half way. */
static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    return ((struct task *)state)->is_contested ? record(ctx, state, err)
                                                : await_links(ctx, state, err);
}

const struct builtin_stage live_stage = { observe, plan, apply, plan_undo, verify, record };

/* A network manager that takes in its new files may take things along, so this converges again.
 * The routes that it has put on a dropped link are the installer's, though they look like ours. */
static void plan_again(const void *state, struct plan *steps)
{
    const struct task *task = state;
    struct layout goal = { 0 };

    if (!task->manager_was_told && !task->is_contested)
        return;
    FOR_EACH (link, &task->goal.layout.links)
        *APPEND(&goal.links) = *link;
    FOR_EACH (managed, &task->goal.layout.items) {
        const struct managed_link *link = layout_link(&goal, managed->item.link);

        if (!(managed->absent && managed->item.kind == ITEM_ROUTE && link && link->dropped))
            *APPEND(&goal.items) = *managed;
    }
    plan_for(task, &goal, steps);
    layout_free(&goal);
}

static int give_verdict(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;
    int result =
        task->manager_was_told || task->is_contested ? await_links(ctx, task, err) : VERIFY_DONE;

    if (result == VERIFY_DONE)
        verdict_give(task, ctx);
    return result;
}

/* The manager would fight an undo, and the next boot would take it back. To undo the manager's
 * edits too would take along those of the other NICs, and perhaps the way in. */
static const char *undo_obstacle(const struct script_ctx *ctx, const void *state)
{
    return persistence_stands(state, ctx) ? "the network manager already has the new settings"
                                          : NULL;
}

const struct builtin_stage verdict_stage = { observe,      plan_again, apply,        plan_undo,
                                             give_verdict, record,     undo_obstacle };
