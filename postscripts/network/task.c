#include "postscripts/network/task.h"

int task_create(struct task **task, struct script_ctx *ctx, struct remit remit, struct error *err)
{
    *task = xcalloc(1, sizeof(**task));
    if (order_read(&(*task)->order, ctx, remit, err) < 0 ||
        ledger_load(&(*task)->ledger, err) < 0 ||
        order_recall_bonds(&(*task)->order, &(*task)->ledger.layout, err) < 0)
        return -1;
    (*task)->netlink = netlink_open(err);
    return (*task)->netlink ? 0 : -1;
}

static void forget_survey(struct task *task)
{
    net_free(&task->before);
    layout_free(&task->old_ledger);
    goal_free(&task->goal);
    pairs_free(&task->users);
    task->intent_is_stored = false;
}

void task_free(void *state)
{
    struct task *task = state;

    if (!task)
        return;
    forget_survey(task);
    order_free(&task->order);
    netlink_close(task->netlink);
    ledger_free(&task->ledger);
    net_free(&task->net);
    ports_free(&task->ports);
    persistence_free(task->persistence);
    strlist_free(&task->customs_run);
    strlist_free(&task->deleted);
    strlist_free(&task->unpersisted);
    free(task->driver);
    free(task->driver_advice);
    free(task);
}

struct facts task_facts(const struct task *task)
{
    return (struct facts){ &task->order, &task->before, &task->ports, &task->old_ledger };
}

int task_observe(struct task *task, struct error *err)
{
    struct facts facts = task_facts(task);

    if (!(task->surveyed && task->net_is_read) && netlink_read(task->netlink, &task->net, err) < 0)
        return -1;
    task->net_is_read = true;
    if (task->surveyed)
        return 0;
    forget_survey(task);
    net_copy(&task->before, &task->net);
    layout_copy(&task->old_ledger, &task->ledger.layout);
    ports_read(&task->ports, &task->net);
    task->surveyed = true;
    return goal_build(&task->goal, &facts, err);
}

void task_take_goal(struct task *task, const struct script_ctx *ctx, bool reached)
{
    struct strlist failed = { 0 };

    ctx_list_failed(ctx, &failed);
    layout_free(&task->ledger.layout);
    layout_copy(&task->ledger.layout, &task->old_ledger);
    if (persistence_stands(task, ctx))
        ledger_take(&task->ledger.layout, &task->goal.layout, &task->unpersisted, false);
    ledger_take(&task->ledger.layout, &task->goal.layout, &failed, reached);
    strlist_free(&failed);
}

int task_record(struct task *task, const struct script_ctx *ctx, bool reached, struct error *err)
{
    task_take_goal(task, ctx, reached);
    return ledger_store(&task->ledger, err);
}

struct path task_path(const struct task *task)
{
    return path_find(&task->net,
                     task->address_after.version ? &task->address_after : &task->order.here,
                     &task->order.master);
}
