#include "engine/run/fanout.h"

#include <sys/resource.h>
#include <utlist.h>

#include "common/text.h"
#include "engine/run/bootstrap.h"
#include "engine/run/node_session.h"

enum {
    SPARE_DESCRIPTORS = 64, /* the databases, the threads, the agent */
    DESCRIPTORS_A_NODE = 5, /* its socket or tunnel, and files for long output or a pull */
};

struct fanout_slot {
    struct fanout *fanout;
    void *context;
    struct node_task task;
    struct ssh_target target;
    const struct node_session_ops *ops;
    void *node_session;
    struct fanout_slot *prev, *next;
};

struct fanout {
    struct agent_binaries binaries;
    char *command, *repair_command;
    struct node_session_setup setup;
    const struct fanout_handlers *handlers;
    struct fanout_slot *busy;
    size_t busy_count;
};

static void on_event(void *context, const struct report *report, const struct event *event)
{
    const struct fanout_slot *slot = context;

    slot->fanout->handlers->event(slot->context, report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct fanout_slot *slot = context;
    struct fanout *fanout = slot->fanout;

    DL_DELETE(fanout->busy, slot);
    fanout->busy_count--;
    fanout->handlers->ended(slot->context, report);
    node_task_free(&slot->task);
    free(slot);
}

void fanout_start(struct fanout *fanout, struct node_task *task, void *context)
{
    struct fanout_slot *slot = xmalloc(sizeof(*slot));

    *slot = (struct fanout_slot){
        .fanout = fanout,
        .context = context,
        .task = *task,
        .target = { task->job.node, task->qualified_name, task->address,
                    .pending_hostkeys = task->pending_hostkeys, .image = task->image,
                    .needs_own_key = task->needs_own_key },
        .ops = task->shell ? &shell_session_ops : &agent_session_ops,
    };
    *task = (struct node_task){ 0 };
    slot->target.jumps = slot->task.jumps.count ? &slot->task.jumps : NULL;
    slot->node_session = slot->ops->start(&fanout->setup, &slot->target, &slot->task, slot);
    DL_APPEND(fanout->busy, slot);
    fanout->busy_count++;
}

void fanout_use_cores(struct fanout *fanout)
{
    ssh_client_use_cores(fanout->setup.client);
}

void fanout_take_warnings(struct fanout *fanout, struct strlist *warnings)
{
    ssh_client_take_warnings(fanout->setup.client, warnings);
}

size_t fanout_busy(const struct fanout *fanout)
{
    return fanout->busy_count;
}

void fanout_interrupt(struct fanout *fanout)
{
    for (const struct fanout_slot *slot = fanout->busy; slot; slot = slot->next)
        slot->ops->interrupt(slot->node_session);
}

size_t fanout_reserve_fds(size_t at_once)
{
    rlim_t wanted = at_once * DESCRIPTORS_A_NODE + SPARE_DESCRIPTORS;
    struct rlimit limit, raised;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= wanted)
        return at_once;
    raised = (struct rlimit){ wanted < limit.rlim_max ? wanted : limit.rlim_max, limit.rlim_max };
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > SPARE_DESCRIPTORS + DESCRIPTORS_A_NODE
               ? (limit.rlim_cur - SPARE_DESCRIPTORS) / DESCRIPTORS_A_NODE
               : 1;
}

static int load_binaries(struct fanout *fanout, const struct settings *settings, struct error *err)
{
    bool use_sudo = !text_equal(settings->ssh.user, "root");

    if (agent_binaries_open(&fanout->binaries, settings->state_dir, err) < 0)
        return -1;
    fanout->command = bootstrap_command(&fanout->binaries, true, use_sudo);
    fanout->repair_command = bootstrap_command(&fanout->binaries, false, use_sudo);
    return 0;
}

struct fanout *fanout_create(struct ev_loop *loop, const struct settings *settings, bool for_jobs,
                             const struct fanout_handlers *handlers, struct error *err)
{
    struct fanout *fanout = xcalloc(1, sizeof(*fanout));

    fanout->handlers = handlers;
    if (!for_jobs || load_binaries(fanout, settings, err) == 0)
        fanout->setup = (struct node_session_setup){
            .loop = loop,
            .client = ssh_client_create(loop, settings, err),
            .spool_dir = settings->state_dir,
            .binaries = &fanout->binaries,
            .command = fanout->command,
            .repair_command = fanout->repair_command,
            .event = on_event,
            .ended = on_end,
        };
    if (fanout->setup.client)
        return fanout;
    fanout_free(fanout);
    return NULL;
}

void fanout_free(struct fanout *fanout)
{
    if (!fanout)
        return;
    ssh_client_free(fanout->setup.client);
    agent_binaries_free(&fanout->binaries);
    free(fanout->command);
    free(fanout->repair_command);
    free(fanout);
}
