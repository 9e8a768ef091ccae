#include "tools/boot/status_fabric.h"

#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { MOST_LINES = 10 };

static double time_of(const json_t *fault)
{
    return (double)json_integer_value(json_object_get(fault, "time"));
}

static void add_faults(struct node_bucket **buckets, const json_t *faults, const char *node,
                       double *latest)
{
    const json_t *fault;
    size_t at;

    json_array_foreach (faults, at, fault) {
        const char *nic = json_string_at(fault, "nic");
        char *key = xasprintf("%s%s%s%s", nic ? " " : "", nic ? nic : "", *node ? ": " : "",
                              json_string_at(fault, "text"));

        node_buckets_add(buckets, key, node);
        *latest = time_of(fault) > *latest ? time_of(fault) : *latest;
        free(key);
    }
}

void status_fabric_describe(const struct cluster_health *cluster, struct buffer *text)
{
    struct node_bucket *buckets = NULL;
    double latest = 0;
    size_t lines = 0;

    add_faults(&buckets, cluster->fabric_faults, "", &latest);
    FOR_EACH (node, cluster)
        add_faults(&buckets, node->fabric_faults, node->node, &latest);
    if (buckets)
        buffer_printf(text, "\nrailyard fabric found these faults, the latest at %s:\n",
                      timestamp_of(latest, false).text);
    for (const struct node_bucket *bucket = buckets; bucket && lines < MOST_LINES;
         bucket = bucket->hh.next, lines++) {
        char *range = *bucket->nodes.items[0] ? noderange_fold(&bucket->nodes) : xstrdup("");

        buffer_add_text(text, "  ");
        terminal_add_escaped(text, range);
        terminal_add_escaped(text, bucket->key);
        buffer_add_char(text, '\n');
        free(range);
    }
    if (HASH_COUNT(buckets) > lines)
        buffer_printf(text, "  and %zu more\n", HASH_COUNT(buckets) - lines);
    node_buckets_free(&buckets);
}

json_t *status_fabric_json(const struct node_health *node)
{
    json_t *faults = json_must(json_array());
    const json_t *fault;
    size_t at;

    json_array_foreach (node->fabric_faults, at, fault) {
        json_t *object = json_must(json_object());

        json_put_text(object, "kind", json_string_at(fault, "kind"));
        json_put_text(object, "nic", json_string_at(fault, "nic"));
        json_put_text(object, "text", json_string_at(fault, "text"));
        json_put_text(object, "time", timestamp_of(time_of(fault), true).text);
        json_push(faults, object);
    }
    return faults;
}
