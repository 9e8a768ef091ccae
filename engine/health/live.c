/* live.c - reads the current state of the nodes' rails over SSH.
 *
 * A shell command reads sysfs, so the query needs neither the node program nor the node's lock,
 * which a boot may be holding. No run is recorded. */
#include <string.h>

#include "common/text.h"
#include "engine/health/cluster_health.h"
#include "engine/job/targets.h"
#include "engine/power/power_run.h"
#include "engine/run/schedule.h"

enum { SILENCE_SECONDS = 20, LONGEST_ANSWER = 65536 };
enum { MARK, NAME, FLAGS, CARRIER, STATE, PHYSICAL_STATE, RATE, FIELD_COUNT };

#define LINE_MARK "@rail"

/* Prints one line for each IPoIB interface. A partition's port is found through its parent, which
 * only iflink identifies if the partition was made with netlink. Bonds have no pkey and are
 * skipped. The command is one line without "!", so that csh accepts it. */
static const struct shell_command rail_query = {
    .text = "sh -c 'cd /sys/class/net || exit; for n in *; do "
            "[ \"$(cat $n/type)\" = 32 ] || continue; "
            "d=$(grep -lx $(cat $n/iflink) */ifindex || echo $n); d=${d%/*}; "
            "[ -e $d/pkey ] || continue; "
            "p=$(echo $d/device/infiniband/*/ports/$(($(cat $d/dev_port) + 1))); "
            "echo \"" LINE_MARK "|$n|$(cat $n/flags)|$(cat $n/carrier)|$(cat $p/state)|"
            "$(cat $p/phys_state)|$(cat $p/rate)\"; done 2>/dev/null'",
    .silence_limit = SILENCE_SECONDS,
};

static const char *state_of(char *const *fields)
{
    if (text_equal(fields[CARRIER], "1"))
        return "up";
    if (strstr(fields[PHYSICAL_STATE], "Disabled"))
        return "port disabled";
    if (strstr(fields[STATE], "DOWN"))
        return "no cable";
    if (strstr(fields[STATE], "INIT") || strstr(fields[STATE], "ARMED"))
        return "no subnet manager";
    return strtoul(fields[FLAGS], NULL, 16) & 1 ? "no link" : "down";
}

/* Records one line of the answer. An interface that is neither defined nor up is ignored. */
static void add_line(struct node_health *node, char *const *fields)
{
    const char *state = state_of(fields), *name = NULL;

    FOR_EACH (rail, &node->rails)
        if (text_equal(rail->interface ? rail->interface : rail->name, fields[NAME]))
            name = rail->name;
    if (name || strtoul(fields[FLAGS], NULL, 16) & 1)
        node_health_set_rail(node, name ? name : fields[NAME], state,
                             text_equal(state, "up") ? strtod(fields[RATE], NULL) : 0);
}

struct live_query {
    struct cluster_health *cluster;
    struct targets targets;
};

static void on_end(void *context, size_t index, const struct report *report)
{
    const struct live_query *live = context;
    struct node_health *node = cluster_health_node(live->cluster, live->targets.nodes.items[index]);
    struct strlist lines = { 0 };
    struct buffer answer = { 0 };

    if (report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREACHABLE) {
        node->unreachable = xstrdup(report->cause ? report->cause : "no answer");
        node_health_clear_rails(node);
        return;
    }
    for (size_t i = 0; i < node->rails.count; i++)
        node_health_set_rail(node, node->rails.items[i].name, "missing", 0);
    spool_read(&report->output, 0,
               report->output.length < LONGEST_ANSWER ? report->output.length : LONGEST_ANSWER,
               &answer);
    strlist_split(&lines, answer.data, "\n");
    FOR_EACH (line, &lines) {
        struct strlist fields = { 0 };

        strlist_split_fields(&fields, *line, "|");
        if (fields.count == FIELD_COUNT && text_equal(fields.items[MARK], LINE_MARK))
            add_line(node, fields.items);
        strlist_free(&fields);
    }
    strlist_free(&lines);
    buffer_free(&answer);
}

static int prepare(void *context, size_t index, struct node_task *task, struct error *err)
{
    const struct live_query *live = context;

    if (targets_init_task(&live->targets, index, task, err) < 0)
        return -1;
    job_add_script(&task->job, "status", PART_SCRIPTS);
    task->shell = &rail_query;
    return 0;
}

static int ask_nodes(const struct settings *settings, struct live_query *live, struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    const struct schedule schedule = {
        .transport = &ssh_shell_transport,
        .count = live->targets.nodes.count,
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
    int result;

    FOR_EACH (node, cluster)
        strlist_add(&names, node->node);
    result = targets_load(&live.targets, settings->state_dir,
                          &(struct node_selector){ .among = &names }, err);
    if (result == 0)
        result = ask_nodes(settings, &live, err);
    if (result == 0)
        ask_bmcs(settings, cluster);
    targets_free(&live.targets);
    strlist_free(&names);
    return result;
}
