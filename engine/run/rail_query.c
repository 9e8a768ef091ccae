#include "engine/run/rail_query.h"

#include "engine/job/job_builder.h"
#include "engine/run/schedule.h"

enum { QUERY_SECONDS = 60 };

struct rail_query_state {
    const struct rail_query *query;
    struct job_builder *builder;
};

static int prepare(void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct rail_query_state *state = context;

    if (targets_init_task(job_builder_targets(state->builder), node, task, err) < 0 ||
        job_builder_fill(state->builder, node, task, err) < 0)
        return -1;
    return rail_tracker_prepare(state->query->tracker, &task->job, err);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    const struct rail_query *query = ((const struct rail_query_state *)context)->query;
    const struct rail_records *rails = rail_tracker_take(query->tracker, report);

    (void)node;
    if (query->answered)
        query->answered(query->context, report, rails);
}

int rail_query_run(const struct settings *settings, const struct rail_query *query,
                   struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    const struct job_spec spec = { .nodes = { .among = query->nodes },
                                   .scripts = true,
                                   .list = BUILTIN_PREFIX "railinfo",
                                   .mode = JOB_DRY_RUN, /* which stays out of the node's log */
                                   .time_limit = QUERY_SECONDS };
    struct rail_query_state state = { query,
                                      job_builder_create(settings, &spec, query->warnings, err) };
    struct schedule schedule = { .transport = &ssh_agent_transport,
                                 .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
                                 .handlers = &handlers,
                                 .context = &state,
                                 .warnings = query->warnings };
    int result;

    if (!state.builder)
        return -1;
    schedule.count = job_builder_targets(state.builder)->nodes.count;
    result = schedule_run(settings, &schedule, err);
    job_builder_free(state.builder);
    return result;
}
