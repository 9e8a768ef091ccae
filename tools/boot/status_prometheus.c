#include "tools/boot/status_prometheus.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/file.h"
#include "common/text.h"
#include "tools/output/results.h"

/* A function that gives a metric's value returns NAN if there is none, and no sample is written. */

static double is_drifted(const struct node_health *node)
{
    return node->drift.count > 0;
}

static double drifted_since(const struct node_health *node)
{
    double since = NAN;

    FOR_EACH (drift, &node->drift)
        if (isnan(since) || drift->since < since)
            since = drift->since;
    return since;
}

static double owes_work(const struct node_health *node)
{
    return node->owed_run != 0;
}

static double last_run_success(const struct node_health *node)
{
    if (!node->run || text_equal(node->run_result, RUNS_RUNNING) ||
        text_equal(node->run_result, RUNS_WAITING))
        return NAN;
    return result_is_success(node->run_result);
}

static double last_run_time(const struct node_health *node)
{
    return node->run ? (double)node->run_time : NAN;
}

static double is_outdated(const struct node_health *node)
{
    return node->image ? (double)node_health_is_outdated(node) : NAN;
}

static double fabric_faults(const struct node_health *node)
{
    return (double)json_array_size(node->fabric_faults);
}

static double is_reachable(const struct node_health *node)
{
    return !node->unreachable;
}

static const struct node_metric {
    const char *name, *help;
    double (*value)(const struct node_health *node);
    bool needs_live;
} node_metrics[] = {
    { .name = "railyard_node_drifted",
      .value = is_drifted,
      .help = "Whether a check has found a difference that no run has fixed." },
    { .name = "railyard_node_drift_start_timestamp_seconds",
      .value = drifted_since,
      .help = "When the oldest of those differences was found." },
    { .name = "railyard_node_owes_work",
      .value = owes_work,
      .help = "Whether the node still owes the work of an updatenode." },
    { .name = "railyard_node_last_run_success",
      .value = last_run_success,
      .help = "Whether the last boot or updatenode has succeeded." },
    { .name = "railyard_node_last_run_timestamp_seconds",
      .value = last_run_time,
      .help = "When the last boot or updatenode began." },
    { .name = "railyard_node_image_outdated",
      .value = is_outdated,
      .help = "Whether the node runs an older version of its image." },
    { .name = "railyard_node_fabric_faults",
      .value = fabric_faults,
      .help = "The number of the node's faults in the latest sweeps of the fabrics." },
    { .name = "railyard_node_reachable",
      .value = is_reachable,
      .needs_live = true,
      .help = "Whether the node has answered." },
};

static double rail_is_up(const struct rail_health *rail)
{
    return text_equal(rail->state, "unknown") ? NAN : (double)text_equal(rail->state, "up");
}

static double rail_rate(const struct rail_health *rail)
{
    return rail->rate > 0 ? rail->rate * 1e9 / 8 : NAN;
}

static double rail_is_slow(const struct rail_health *rail)
{
    return rail->rate > 0 ? (double)rail->slow : NAN;
}

static const struct rail_metric {
    const char *name, *help;
    double (*value)(const struct rail_health *rail);
} rail_metrics[] = {
    { .name = "railyard_rail_up",
      .value = rail_is_up,
      .help = "Whether the rail is up, and on the right fabric." },
    { .name = "railyard_rail_speed_bytes",
      .value = rail_rate,
      .help = "The rate of the rail, in bytes per second." },
    { .name = "railyard_rail_slow",
      .value = rail_is_slow,
      .help = "Whether the rail is slower than on most other nodes." },
};

static void add_heading(struct buffer *text, const char *name, const char *help)
{
    buffer_printf(text, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* One byte that is not UTF-8 would make the collector drop the whole file. */
static void add_label(struct buffer *text, const char *name, const char *value)
{
    buffer_printf(text, "%s=\"", name);
    for (size_t left = strlen(value), size; left; value += size, left -= size) {
        size = text_utf8_length(value, left);
        if (!size)
            buffer_printf(text, "\\\\x%02x", (unsigned char)*value);
        else if (strchr("\\\"\n", *value))
            buffer_printf(text, "\\%c", *value == '\n' ? 'n' : *value);
        else
            buffer_add(text, value, size);
        size += !size;
    }
    buffer_add_char(text, '"');
}

/* "label" is NULL for a sample that has only the node's name. */
static void add_sample(struct buffer *text, const char *name, const char *node, const char *label,
                       const char *label_value, double value)
{
    if (isnan(value))
        return;
    buffer_printf(text, "%s{", name);
    add_label(text, "node", node);
    if (label) {
        buffer_add_char(text, ',');
        add_label(text, label, label_value);
    }
    buffer_printf(text, "} %.0f\n", value);
}

static void add_health(const struct cluster_health *cluster, struct buffer *text)
{
    size_t counts[HEALTH_FAILED + 1] = { 0 };

    add_heading(text, "railyard_node_health", "1 for the node's health, and 0 for the others.");
    FOR_EACH (node, cluster) {
        counts[node->health]++;
        for (enum health health = HEALTH_GOOD; health <= HEALTH_FAILED; health++)
            add_sample(text, "railyard_node_health", node->node, "health", health_name(health),
                       node->health == health);
    }
    add_heading(text, "railyard_nodes", "The number of nodes with this health.");
    for (enum health health = HEALTH_GOOD; health <= HEALTH_FAILED; health++)
        buffer_printf(text, "railyard_nodes{health=\"%s\"} %zu\n", health_name(health),
                      counts[health]);
    add_heading(text, "railyard_node_status_info", "The node's attribute status.");
    FOR_EACH (node, cluster)
        if (node->status)
            add_sample(text, "railyard_node_status_info", node->node, "status", node->status, 1);
}

static void add_rails(const struct cluster_health *cluster, const struct rail_metric *metric,
                      struct buffer *text)
{
    add_heading(text, metric->name, metric->help);
    FOR_EACH (node, cluster)
        FOR_EACH (rail, &node->rails)
            if (node_health_rail(node, rail->name) == rail) /* A series must not be repeated. */
                add_sample(text, metric->name, node->node, "rail", rail->name, metric->value(rail));
}

void status_prometheus_describe(const struct cluster_health *cluster, bool live,
                                struct buffer *text)
{
    add_health(cluster, text);
    for (size_t i = 0; i < ARRAY_LENGTH(node_metrics); i++) {
        const struct node_metric *metric = &node_metrics[i];

        if (metric->needs_live && !live)
            continue;
        add_heading(text, metric->name, metric->help);
        FOR_EACH (node, cluster)
            add_sample(text, metric->name, node->node, NULL, NULL, metric->value(node));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(rail_metrics); i++)
        add_rails(cluster, &rail_metrics[i], text);
}

int status_prometheus_write(const char *path, const struct buffer *text, struct error *err)
{
    struct atomic_file file = { 0 };
    struct stat present;
    int result = 0;

    /* A rename would put a plain file in the place of /dev/stdout, for example. */
    if (lstat(path, &present) == 0 && !S_ISREG(present.st_mode))
        return error_set(err, ERR_REFUSED, "%s is not a regular file, so it is not replaced", path);
    if (atomic_file_create(&file, AT_FDCWD, path, NULL, 0644) < 0 || fchmod(file.fd, 0644) < 0 ||
        file_write_all(file.fd, text->data, text->length) < 0 || fsync(file.fd) < 0 ||
        atomic_file_commit(&file) < 0)
        result = error_errno(err, "cannot write %s", path);
    atomic_file_free(&file);
    return result;
}
