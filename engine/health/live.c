/* live.c - reads the current state of the nodes' rails over SSH.
 *
 * The built-in railinfo does not wait for the node's lock, which a boot may be holding. No run is
 * recorded. */
#include "common/text.h"
#include "engine/health/cluster_health.h"
#include "engine/job/job_builder.h"
#include "engine/power/power_run.h"
#include "engine/run/schedule.h"

enum { QUERY_SECONDS = 60 };

struct live_query {
    struct cluster_health *cluster;
    struct job_builder *builder;
};

static void on_end(void *context, size_t index, const struct report *report)
{
    const struct live_query *live = context;
    struct node_health *node =
        cluster_health_node(live->cluster, job_builder_targets(live->builder)->nodes.items[index]);
    const struct rail_records *rails = rail_tracker_take(&live->cluster->rails, report);

    if (report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE) {
        node->unreachable = xstrdup(report->cause ? report->cause : "no answer");
        node_health_clear_rails(node);
        return;
    }
    for (size_t i = 0; i < node->rails.count; i++)
        node_health_set_rail(node, node->rails.items[i].name, "missing", 0);
    for (size_t i = 0; rails && i < rails->count; i++) {
        const struct rail_record *rail = &rails->items[i];
        bool by_interface = *rail->interface && !node_health_rail(node, rail->nic) &&
                            node_health_rail(node, rail->interface);

        node_health_set_rail(node, by_interface ? rail->interface : rail->nic, rail->state,
                             text_equal(rail->state, "up") ? rail->rate : 0);
    }
}

static int prepare(void *context, size_t index, struct node_task *task, struct error *err)
{
    const struct live_query *live = context;

    if (targets_init_task(job_builder_targets(live->builder), index, task, err) < 0 ||
        job_builder_fill(live->builder, index, task, err) < 0)
        return -1;
    return rail_tracker_prepare(&live->cluster->rails, &task->job, err);
}

static int ask_nodes(const struct settings *settings, struct live_query *live, struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    const struct schedule schedule = {
        .transport = &ssh_agent_transport,
        .count = job_builder_targets(live->builder)->nodes.count,
        .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
        .handlers = &handlers,
        .context = live,
        .warnings = &live->cluster->warnings,
    };

    return schedule_run(settings, &schedule, err);
}

/* Asks the BMCs of the nodes that have not answered, which tells "off" from "hung". */
static void ask_bmcs(const struct settings *settings, struct cluster_health *cluster)
{
    enum power_state *states = xcalloc(cluster->count + 1, sizeof(*states));
    struct strlist silent = { 0 };

    FOR_EACH (node, cluster)
        if (node->unreachable)
            strlist_add(&silent, node->node);
    power_states_read(settings, &silent, states, &cluster->warnings);
    for (size_t i = 0; i < silent.count; i++)
        cluster_health_node(cluster, silent.items[i])->power = states[i];
    strlist_free(&silent);
    free(states);
}

int cluster_health_add_live(const struct settings *settings, struct cluster_health *cluster,
                            struct error *err)
{
    struct live_query live = { cluster };
    struct strlist names = { 0 };
    const struct job_spec spec = { .nodes = { .among = &names },
                                   .scripts = true,
                                   .list = BUILTIN_PREFIX "railinfo",
                                   .mode = JOB_DRY_RUN, /* which stays out of the node's log */
                                   .time_limit = QUERY_SECONDS };
    struct error unstored;
    int result;

    FOR_EACH (node, cluster)
        strlist_add(&names, node->node);
    live.builder = job_builder_create(settings, &spec, &cluster->warnings, err);
    result = live.builder ? ask_nodes(settings, &live, err) : -1;
    if (result == 0 && rail_tracker_commit(&cluster->rails, &unstored) < 0)
        strlist_add(&cluster->warnings, unstored.text);
    if (result == 0)
        ask_bmcs(settings, cluster);
    job_builder_free(live.builder);
    strlist_free(&names);
    return result;
}
