#include "tools/boot/status_drift.h"

#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { MOST_LINES = 20 };

static void add_differences(struct node_bucket **buckets, const struct node_health *node)
{
    struct strlist lines = { 0 };

    FOR_EACH (drift, &node->drift)
        FOR_EACH (difference, &drift->differences)
            strlist_addf(&lines, "%s: %s (run %lld)", drift->script, *difference,
                         (long long)drift->run);
    strlist_drop_repeats(&lines);
    FOR_EACH (line, &lines)
        node_buckets_add(buckets, *line, node->node);
    strlist_free(&lines);
}

void status_drift_describe(const struct cluster_health *cluster, struct buffer *text)
{
    struct node_bucket *buckets = NULL;
    size_t lines = 0;

    FOR_EACH (node, cluster)
        add_differences(&buckets, node);
    if (buckets)
        buffer_add_text(text, "\n--check found these differences, and no run has fixed them:\n");
    for (const struct node_bucket *bucket = buckets;
         bucket && (lines < MOST_LINES || cluster->count == 1); bucket = bucket->hh.next, lines++) {
        char *range = noderange_fold(&bucket->nodes);

        buffer_add_text(text, "  ");
        terminal_add_escaped(text, range);
        buffer_add_text(text, ": ");
        terminal_add_escaped(text, bucket->key);
        buffer_add_char(text, '\n');
        free(range);
    }
    if (HASH_COUNT(buckets) > lines)
        buffer_printf(text, "  and %zu more; 'railyard status NODE' shows all of one node\n",
                      HASH_COUNT(buckets) - lines);
    node_buckets_free(&buckets);
}

json_t *status_drift_json(const struct node_health *node)
{
    json_t *list = json_must(json_array());

    FOR_EACH (drift, &node->drift) {
        json_t *object = json_must(json_object());

        json_put_text(object, "script", drift->script);
        json_put(object, "differences", json_from_list(&drift->differences));
        json_put(object, "run", json_integer(drift->run));
        json_put_text(object, "time", timestamp_of(drift->seen, true).text);
        json_put_text(object, "since", timestamp_of(drift->since, true).text);
        json_push(list, object);
    }
    return list;
}
