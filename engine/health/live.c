/* live.c - adds to the health summary what the nodes and their BMCs say now. */
#include "common/text.h"
#include "engine/health/cluster_health.h"
#include "engine/power/power_run.h"
#include "engine/run/rail_query.h"

static void on_answer(void *cluster, const struct report *report, const struct rail_records *rails)
{
    struct node_health *node = cluster_health_node(cluster, report->node);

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
    struct strlist names = { 0 };
    const struct rail_query query = { &names, &cluster->rails, &cluster->warnings, on_answer,
                                      cluster };
    struct error unstored;
    int result;

    FOR_EACH (node, cluster)
        strlist_add(&names, node->node);
    result = rail_query_run(settings, &query, err);
    if (result == 0 && rail_tracker_settle(&cluster->rails, true, &unstored) < 0)
        strlist_add(&cluster->warnings, unstored.text);
    if (result == 0)
        ask_bmcs(settings, cluster);
    strlist_free(&names);
    return result;
}
