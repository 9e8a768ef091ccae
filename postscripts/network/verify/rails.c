#include "postscripts/network/verify/rails.h"

#include "common/clock.h"
#include "postscripts/network/task.h"
#include "postscripts/network/verify/diagnose.h"

static bool lacks_link(const struct task *task, const struct want *want)
{
    const struct link *link = net_link(&task->net, want->device);
    const struct nic *nic = want->nic;

    return want->infiniband && want->needed && nic->addresses.count && !want->master &&
           !nic->params.optional && nic->params.at_boot != CHOICE_NO && !(link && link->carrier);
}

static bool any_lacks_link(const struct task *task)
{
    FOR_EACH (want, &task->goal.wants)
        if (lacks_link(task, want))
            return true;
    return false;
}

/* The caller frees it. */
static char *cause_of(const struct task *task, const struct want *want, enum failure *failure)
{
    const struct link *link = net_link(&task->net, want->device);
    char *cause = link ? cause_of_no_link(link, &task->net, &task->ports, failure) : NULL;

    if (!cause)
        *failure = link ? FAIL_NO_LINK : FAIL_NIC_MISSING;
    if (!link && want->waits_for)
        return cause_of_missing(want->waits_for, &task->goal.wants, &task->net, &task->ports);
    return cause ? cause : xstrdup("nothing has brought it up");
}

static int await(struct script_ctx *ctx, struct task *task, struct error *err)
{
    double deadline = ctx_deadline_in(ctx, task->order.wait);

    for (;;) {
        task->surveyed = false; /* a device may have turned up */
        if (task_observe(task, err) < 0)
            return -1;
        if (!any_lacks_link(task) || clock_now() >= deadline)
            return 0;
        if (netlink_wait(task->netlink, deadline, err) < 0)
            return -1;
    }
}

void rails_await(struct script_ctx *ctx, struct event *finish)
{
    struct strlist causes = { 0 };
    enum failure failure = FAIL_OTHER;
    struct task *task;
    struct error err;
    char *text;

    if (task_create(&task, ctx, (struct remit){ SCOPE_INFINIBAND, OPERANDS_NONE }, &err) < 0 ||
        await(ctx, task, &err) < 0) {
        strlist_add(&causes, err.text);
    } else {
        FOR_EACH (want, &task->goal.wants) {
            text = lacks_link(task, want) ? cause_of(task, want, &failure) : NULL;
            if (text)
                strlist_addf(&causes, "%s: %s", want->nic->name, text);
            free(text);
        }
    }
    *finish = (struct event){ EVENT_FINISH };
    text = strlist_join(&causes, "; ");
    if (causes.count)
        event_fail(finish, 1, failure, text);
    free(text);
    strlist_free(&causes);
    task_free(task);
}
