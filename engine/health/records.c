/* records.c - adds to the health summary what the run records show: each node's last run, its
 * unfinished work, its drift, and the state of its rails in the last run that examined them. */
#include <string.h>

#include "common/json.h"
#include "common/text.h"
#include "db/runs/owed.h"
#include "engine/health/cluster_health.h"

enum { REPORTS_READ = 20 }; /* how many reports to search per node for its rails */

static void add_port(struct node_health *node, const char *name, const json_t *facts)
{
    const json_t *link = json_object_get(facts, "link");
    struct rail_health *rail = node_health_set_rail(
        node, name,
        !link                ? "missing"
        : json_is_true(link) ? "up"
                             : "no link",
        json_is_true(link) ? json_number_value(json_object_get(facts, "rate")) : 0);

    if (json_string_at(facts, "interface"))
        rail_health_set_interface(rail, json_string_at(facts, "interface"));
}

/* Records a subject of a report if it is a rail or a bond of rails, and returns true if so. */
static bool add_subject(struct node_health *node, const json_t *subject)
{
    const char *name = json_string_at(subject, "name");
    bool is_rail = name && (json_string_at(subject, "adapter") || node_health_rail(node, name));
    json_t *member;
    size_t at;

    if (is_rail)
        add_port(node, name, subject);
    json_array_foreach (json_object_get(subject, "members"), at, member) {
        if (json_string_at(member, "adapter") && json_string_at(member, "interface")) {
            add_port(node, json_string_at(member, "interface"), member);
            is_rail = true;
        }
    }
    return is_rail;
}

static bool add_report(struct node_health *node, const char *text)
{
    json_t *report = text ? json_loads(text, 0, NULL) : NULL, *script, *subject;
    bool found = false;
    size_t i, j;

    json_array_foreach (json_object_get(report, "scripts"), i, script)
        json_array_foreach (json_object_get(script, "subjects"), j, subject)
            found |= add_subject(node, subject);
    json_decref(report);
    return found;
}

static char *copy_of(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

/* Takes what is still missing from one run, newest run first. "reports_left" holds, for each node,
 * how many more reports to search; *unsettled counts the nodes that are not finished. */
static int add_run(struct runs *runs, const struct run_record *run, struct cluster_health *cluster,
                   int *reports_left, size_t *unsettled, struct error *err)
{
    struct node_records records = { 0 };
    int result = runs_nodes(runs, run->id, &records, err);

    FOR_EACH (record, &records) {
        struct node_health *node = cluster_health_node(cluster, record->node);
        int *left = node ? &reports_left[node - cluster->items] : NULL;
        struct error pruned;

        if (!node || (node->run && !*left) || text_equal(record->result, "skipped"))
            continue;
        if (!node->run) {
            bool dead = run->state == RUN_ABANDONED && (text_equal(record->result, RUNS_RUNNING) ||
                                                        text_equal(record->result, RUNS_WAITING));

            node->run = run->id;
            node->run_time = (long long)run->began;
            node->run_result = xstrdup(dead ? "abandoned" : record->result);
            node->run_cause = copy_of(record->cause);
            node->run_failure = record->failure;
            *left = node->rails.count ? REPORTS_READ : 1;
        }
        (void)runs_load_node(runs, run->id, record, &pruned);
        *left = add_report(node, record->report) ? 0 : *left - 1;
        *unsettled -= !*left;
        buffer_free(&record->output);
    }
    node_records_free(&records);
    return result;
}

static int add_owed_work(struct runs *runs, struct cluster_health *cluster, struct error *err)
{
    struct owed_works works = { 0 };
    int result = runs_owed(runs, "updatenode", &works, err);

    FOR_EACH (work, &works) {
        FOR_EACH (name, work->running ? &work->failed : &work->nodes) {
            struct node_health *node = cluster_health_node(cluster, *name);

            if (node && !node->owed_run)
                node->owed_run = work->run;
            if (node && strlist_sorted_has(&work->failed, *name))
                node->owes_failed_work = true;
        }
    }
    owed_works_free(&works);
    return result;
}

int cluster_health_add_records(const struct settings *settings, struct cluster_health *cluster,
                               struct error *err)
{
    struct runs *runs = runs_open(settings->state_dir, false, err);
    int *reports_left = xcalloc(cluster->count + 1, sizeof(*reports_left));
    struct run_records found = { 0 };
    size_t unsettled = cluster->count;
    int result = runs ? runs_find(runs, &(struct run_filter){ .not_dry = true }, &found, err) : -1;

    FOR_EACH (run, &found)
        if (result == 0 && unsettled &&
            (text_equal(run->subcommand, "updatenode") || text_equal(run->subcommand, "boot")))
            result = add_run(runs, run, cluster, reports_left, &unsettled, err);
    if (result == 0)
        result = add_owed_work(runs, cluster, err);
    FOR_EACH (node, cluster)
        if (result == 0)
            result = runs_drift(runs, node->node, &node->drift, err);
    run_records_free(&found);
    free(reports_left);
    runs_close(runs);
    return result;
}
