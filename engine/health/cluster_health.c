#include "engine/health/cluster_health.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/runs/runs.h"
#include "engine/bootserver/boot_record.h"
#include "engine/fabric/faults.h"
#include "engine/image/keys.h"
#include "engine/power/bmc.h"
#include "engine/rails/miscabling.h"

const char *health_name(enum health health)
{
    static const char *const names[] = { "good", "unknown", "busy", "degraded", "failed" };

    return names[health];
}

static int by_name(const void *name, const void *node)
{
    return strcmp(name, ((const struct node_health *)node)->node);
}

struct node_health *cluster_health_node(const struct cluster_health *cluster, const char *name)
{
    return cluster->count
               ? bsearch(name, cluster->items, cluster->count, sizeof(*cluster->items), by_name)
               : NULL;
}

/* Returns a short copy that is safe to print. The text may come from a node, and goes to a
 * terminal. */
static char *printable(const char *text)
{
    char *copy = xstrndup(text, strnlen(text, 40));

    for (char *c = copy; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return copy;
}

struct rail_health *node_health_rail(const struct node_health *node, const char *name)
{
    FOR_EACH (rail, &node->rails)
        if (text_equal(rail->name, name))
            return rail;
    return NULL;
}

struct rail_health *node_health_set_rail(struct node_health *node, const char *name,
                                         const char *state, double rate)
{
    struct rail_health *rail = node_health_rail(node, name);

    if (!rail) {
        rail = APPEND(&node->rails);
        rail->name = printable(name);
    }
    free(rail->state);
    rail->state = xstrdup(state);
    rail->rate = rate > 0 && rate < 1e6 ? rate : 0;
    return rail;
}

void rail_health_set_interface(struct rail_health *rail, const char *interface)
{
    free(rail->interface);
    rail->interface = printable(interface);
}

void node_health_clear_rails(struct node_health *node)
{
    FOR_EACH (rail, &node->rails) {
        free(rail->name);
        free(rail->interface);
        free(rail->state);
    }
    free(node->rails.items);
    node->rails.items = NULL;
    node->rails.count = 0;
}

static char *copy_of(const char *text)
{
    return text ? printable(text) : NULL;
}

/* Adds the InfiniBand and Omni-Path NICs that have an address. A bond's members are added later, if
 * a run has reported them. */
static void add_defined_rails(struct db *db, struct node_health *cluster)
{
    struct nic_column types = { 0 }, addresses = { 0 };
    const char *text;
    struct object node;
    struct error for_check;

    object_open(&node, db, TYPE_NODE, cluster->node);
    if (node_value(&node, "nictypes", &text, &for_check) == 0 &&
        nic_column_parse(text, &types, &for_check) == 0 &&
        node_value(&node, "nicips", &text, &for_check) == 0)
        (void)nic_column_parse(text, &addresses, &for_check);
    FOR_EACH (cell, &types)
        if ((text_equal_nocase(cell->value, "infiniband") ||
             text_equal_nocase(cell->value, "omnipath")) &&
            nic_column_get(&addresses, cell->nic))
            node_health_set_rail(cluster, cell->nic, "unknown", 0);
    nic_column_free(&types);
    nic_column_free(&addresses);
    object_close(&node);
}

static void add_proof(struct db *db, struct node_health *health)
{
    if (node_is_diskless(db, health->node))
        boot_record_load_proof(db, health->node, &health->proof);
}

static int read_definitions(const char *dir, const char *range, bool live,
                            struct cluster_health *cluster, struct error *err)
{
    struct db *db = db_open(dir, DB_READ, err);
    struct strlist names = { 0 };
    int result = db ? 0 : -1;

    if (db && range) {
        result = noderange_expand(db, range, &names, err);
    } else if (db) {
        object_names(db, TYPE_NODE, &names);
        result = live ? noderange_drop_excluded(db, &names, err) : 0;
    }
    FOR_EACH (name, &names) {
        const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), *name);

        if (row && (range || !node_is_hidden(db, *name)))
            *APPEND(cluster) =
                (struct node_health){ xstrdup(*name), copy_of(row_cell(row, "status")),
                                      copy_of(row_cell(row, "statustime")) };
    }
    FOR_EACH (node, cluster) {
        add_defined_rails(db, node);
        add_proof(db, node);
        node->fabric_faults = fabric_faults_read(db, node->node, node->status_time);
    }
    if (db) {
        cluster_health_add_versions(db, cluster);
        cluster->fabric_faults = fabric_faults_read(db, NULL, NULL);
    }
    if (result == 0)
        result = db_status(db, err);
    strlist_free(&names);
    db_close(db);
    return result;
}

struct rate_counts {
    struct rate_count {
        const char *rail;
        double rate;
        size_t nodes;
    } * items;
    size_t count;
};

static void count_rate(struct rate_counts *rate_counts, const struct rail_health *rail)
{
    FOR_EACH (rate_count, rate_counts) {
        if (rate_count->rate == rail->rate && text_equal(rate_count->rail, rail->name)) {
            rate_count->nodes++;
            return;
        }
    }
    *APPEND(rate_counts) = (struct rate_count){ rail->name, rail->rate, 1 };
}

/* Returns the most common rate of the rails with this name. In a tie, the higher rate wins. */
static double usual_rate(const struct rate_counts *rate_counts, const char *rail)
{
    struct rate_count best = { 0 };

    FOR_EACH (rate_count, rate_counts)
        if (text_equal(rate_count->rail, rail) &&
            (rate_count->nodes > best.nodes ||
             (rate_count->nodes == best.nodes && rate_count->rate > best.rate)))
            best = *rate_count;
    return best.rate;
}

static enum health health_of(const struct node_health *node, bool live)
{
    bool impaired = json_array_size(node->fabric_faults);

    FOR_EACH (rail, &node->rails)
        impaired = impaired || rail->slow ||
                   (!text_equal(rail->state, "up") && !text_equal(rail->state, "unknown"));
    if (node->unreachable)
        return HEALTH_FAILED;
    if (!live && text_equal(node->status, STATUS_POWERING_OFF))
        return HEALTH_UNKNOWN;
    if ((!live && text_equal(node->status, STATUS_POWERING_ON)) ||
        text_equal(node->status, "postbooting") || text_equal(node->status, "booting") ||
        text_equal(node->run_result, RUNS_RUNNING) || text_equal(node->run_result, RUNS_WAITING))
        return HEALTH_BUSY;
    if (text_equal(node->status, "failed") || text_equal(node->run_result, "failed") ||
        text_equal(node->run_result, "abandoned") ||
        (!live && text_equal(node->run_result, "unreachable")))
        return HEALTH_FAILED;
    if (impaired || node->drift.count || node->owes_failed_work || node->proof.proof == PROOF_NONE)
        return HEALTH_DEGRADED;
    return live || node->run || text_equal(node->status, "booted") ? HEALTH_GOOD : HEALTH_UNKNOWN;
}

static int by_rail_name(const void *a, const void *b)
{
    return strverscmp(((const struct rail_health *)a)->name, ((const struct rail_health *)b)->name);
}

static const char *cabling_state(const struct rail_records *rails, const struct rail_record *rail)
{
    return rail->cabling == CABLING_SPLIT   ? "split network"
           : rail_swapped_with(rails, rail) ? "swapped"
           : rail->cabling == CABLING_WRONG ? "wrong fabric"
                                            : NULL;
}

static void add_cabling(struct node_health *node, const struct rail_records *rails)
{
    FOR_EACH (record, rails) {
        struct rail_health *rail = node_health_rail(node, record->nic);

        rail = rail ? rail : node_health_rail(node, record->interface);
        if (cabling_state(rails, record))
            rail = node_health_set_rail(node, rail ? rail->name : record->nic,
                                        cabling_state(rails, record), record->rate);
        if (rail)
            rail->record = record;
    }
    miscabling_describe(rails, &node->miscabling);
}

static void judge(struct cluster_health *cluster, bool live)
{
    struct rate_counts rate_counts = { 0 };

    rail_tracker_judge(&cluster->rails);
    FOR_EACH (node, cluster) {
        const struct railed_node *known = railed_nodes_find(&cluster->rails.known, node->node);

        if (known && !node->unreachable)
            add_cabling(node, &known->rails);
    }
    FOR_EACH (node, cluster)
        FOR_EACH (rail, &node->rails)
            if (rail->rate > 0)
                count_rate(&rate_counts, rail);
    FOR_EACH (node, cluster) {
        FOR_EACH (rail, &node->rails)
            rail->slow = rail->rate > 0 && rail->rate < usual_rate(&rate_counts, rail->name);
        if (node->rails.count)
            qsort(node->rails.items, node->rails.count, sizeof(*node->rails.items), by_rail_name);
        node->health = health_of(node, live);
    }
    free(rate_counts.items);
}

static int read_rails(struct cluster_health *cluster, struct error *err)
{
    struct strlist names = { 0 };
    int result;

    FOR_EACH (node, cluster)
        strlist_add(&names, node->node);
    cluster->rails.nodes = &names;
    result = rail_tracker_load(&cluster->rails, err);
    cluster->rails.nodes = NULL;
    strlist_free(&names);
    return result;
}

int cluster_health_read(const struct settings *settings, const char *range, bool live,
                        struct cluster_health *cluster, struct error *err)
{
    *cluster = (struct cluster_health){ .rails.state_dir = settings->state_dir };
    if (read_definitions(settings->state_dir, range, live, cluster, err) < 0 ||
        read_rails(cluster, err) < 0 || cluster_health_add_records(settings, cluster, err) < 0 ||
        (live && cluster->count && cluster_health_add_live(settings, cluster, err) < 0))
        return -1;
    judge(cluster, live);
    return 0;
}

void cluster_health_free(struct cluster_health *cluster)
{
    FOR_EACH (node, cluster) {
        node_health_clear_rails(node);
        free(node->node);
        free(node->status);
        free(node->status_time);
        free(node->run_result);
        free(node->run_cause);
        boot_proof_free(&node->proof);
        free(node->unreachable);
        free(node->image);
        free(node->latest_image);
        json_decref(node->fabric_faults);
        strlist_free(&node->miscabling);
        drifts_free(&node->drift);
    }
    json_decref(cluster->fabric_faults);
    free(cluster->items);
    strlist_free(&cluster->warnings);
    rail_tracker_free(&cluster->rails);
    *cluster = (struct cluster_health){ 0 };
}
