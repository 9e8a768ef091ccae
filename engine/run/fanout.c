#include "engine/run/fanout.h"

#include <sys/resource.h>
#include <utlist.h>

#include "common/debug.h"

enum {
    SPARE_DESCRIPTORS = 64, /* These are for the databases, the threads and ssh-agent. */
    /* A node needs a socket or tunnel, two sockets if it goes through ssh, and files for long
     * output or a pull. */
    DESCRIPTORS_PER_NODE = 7,
};

struct fanout_slot {
    struct fanout *fanout;
    void *context;
    struct node_task task;
    void *session;
    struct fanout_slot *prev, *next;
};

struct fanout {
    const struct transport *transport;
    void *state; /* This belongs to the transport. */
    const struct transport_handlers *handlers;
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

    /* The cause is left out, because it can quote the node's output. */
    debug_log("%s: ended as %s%s%s", report->node, outcome_name(report->outcome),
              report->failure ? ", failure " : "",
              report->failure ? failure_name(report->failure) : "");
    DL_DELETE(fanout->busy, slot);
    fanout->busy_count--;
    fanout->handlers->ended(slot->context, report);
    node_task_free(&slot->task);
    free(slot);
}

void fanout_start(struct fanout *fanout, struct node_task *task, void *context)
{
    struct fanout_slot *slot = xmalloc(sizeof(*slot));

    *slot = (struct fanout_slot){ .fanout = fanout, .context = context, .task = *task };
    *task = (struct node_task){ 0 };
    debug_log("%s: starting, through %s", slot->task.job.node, fanout->transport->name);
    slot->session = fanout->transport->start(fanout->state, &slot->task, slot);
    DL_APPEND(fanout->busy, slot);
    fanout->busy_count++;
}

void fanout_use_cores(struct fanout *fanout)
{
    if (fanout->transport->use_cores)
        fanout->transport->use_cores(fanout->state);
}

void fanout_take_warnings(struct fanout *fanout, struct strlist *warnings)
{
    if (fanout->transport->take_warnings)
        fanout->transport->take_warnings(fanout->state, warnings);
}

size_t fanout_busy(const struct fanout *fanout)
{
    return fanout->busy_count;
}

void fanout_interrupt(struct fanout *fanout)
{
    for (const struct fanout_slot *slot = fanout->busy; slot; slot = slot->next)
        fanout->transport->interrupt(slot->session);
}

size_t fanout_reserve_fds(size_t at_once)
{
    rlim_t wanted = at_once * DESCRIPTORS_PER_NODE + SPARE_DESCRIPTORS;
    struct rlimit limit, raised;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= wanted)
        return at_once;
    raised = (struct rlimit){ wanted < limit.rlim_max ? wanted : limit.rlim_max, limit.rlim_max };
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > SPARE_DESCRIPTORS + DESCRIPTORS_PER_NODE
               ? (limit.rlim_cur - SPARE_DESCRIPTORS) / DESCRIPTORS_PER_NODE
               : 1;
}

struct fanout *fanout_create(struct ev_loop *loop, const struct settings *settings,
                             const struct transport *transport,
                             const struct transport_handlers *handlers, struct error *err)
{
    static const struct transport_handlers slot_handlers = { .event = on_event, .ended = on_end };
    void *state = transport->open(loop, settings, &slot_handlers, err);
    struct fanout *fanout;

    if (!state)
        return NULL;
    fanout = xmalloc(sizeof(*fanout));
    *fanout = (struct fanout){ .transport = transport, .state = state, .handlers = handlers };
    return fanout;
}

void fanout_free(struct fanout *fanout)
{
    if (!fanout)
        return;
    fanout->transport->close(fanout->state);
    free(fanout);
}
