#include "tools/fabric/report.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { MOST_NOTES_OF_A_KIND = 10 };

struct fabric_totals {
    size_t switches, nodes, healthy, faults;
};

/* A node is healthy on a fabric if it was found there, with no fault. It counts if it has a rail
 * there, or a port without an address. */
static struct fabric_totals totals_of(const struct survey *survey, const struct fabric *fabric)
{
    bool *is_faulty = xcalloc(survey->nodes.count + 1, sizeof(*is_faulty));
    bool *has_other_port = xcalloc(survey->nodes.count + 1, sizeof(*has_other_port));
    struct fabric_totals totals = { 0 };

    FOR_EACH_DEVICE (device, &fabric->topology) {
        totals.switches += device->type == DEVICE_SWITCH;
        FOR_EACH_LINK (port, device)
            if (port->node && !port->rail)
                has_other_port[port->node - survey->nodes.items] = true;
    }
    FOR_EACH (finding, &survey->findings) {
        if (finding->is_note || finding->fabric != fabric)
            continue;
        totals.faults++;
        if (finding->node)
            is_faulty[finding->node - survey->nodes.items] = true;
        if (finding->node && !finding->rail)
            has_other_port[finding->node - survey->nodes.items] = true;
    }
    FOR_EACH (node, &survey->nodes) {
        bool belongs = node->is_selected && has_other_port[node - survey->nodes.items];
        bool is_there = true;

        FOR_EACH (rail, &node->rails) {
            belongs = belongs || (node->is_selected && rail->group->fabric == fabric);
            is_there = is_there && (rail->group->fabric != fabric || rail->fabric == fabric);
        }
        totals.nodes += belongs;
        totals.healthy += belongs && is_there && !is_faulty[node - survey->nodes.items];
    }
    free(has_other_port);
    free(is_faulty);
    return totals;
}

static void add_line(struct buffer *text, char *line)
{
    terminal_add_sanitized(text, line, strlen(line));
    buffer_add_char(text, '\n');
    free(line);
}

static void add_summary(const struct survey *survey, const struct fabric *fabric,
                        struct buffer *text)
{
    const struct fabric_totals totals = totals_of(survey, fabric);

    add_line(text,
             xasprintf("%s: %zu of %zu node%s healthy, %zu switch%s, from %s%s%s", fabric->name,
                       totals.healthy, totals.nodes, totals.nodes == 1 ? "" : "s", totals.switches,
                       totals.switches == 1 ? "" : "es", fabric->source,
                       fabric->manager ? "; the subnet manager is on " : "",
                       fabric->manager ? fabric->manager->device->name : ""));
}

/* Adds findings of one kind. Nodes with the same words share a line. */
static void add_findings(const struct fabric_finding *first, size_t count, struct buffer *text)
{
    const char *label = first->is_note ? "note" : "fault";
    struct node_bucket *buckets = NULL;
    size_t lines = 0;

    for (const struct fabric_finding *finding = first; finding < first + count; finding++) {
        char *key = finding->rail ? xasprintf(" %s: %s", finding->rail->nic, finding->text)
                                  : xasprintf("%s%s", finding->node ? ": " : "", finding->text);

        node_buckets_add(&buckets, key, finding->node ? finding->node->name : "");
        free(key);
    }
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next) {
        char *range;

        if (first->is_note && ++lines > MOST_NOTES_OF_A_KIND)
            continue;
        range = *bucket->nodes.items[0] ? noderange_fold(&bucket->nodes) : xstrdup("");
        add_line(text, xasprintf("%s: %s%s", label, range, bucket->key));
        free(range);
    }
    if (lines > MOST_NOTES_OF_A_KIND)
        buffer_printf(text, "note: and %zu more like these, which --json lists\n",
                      lines - MOST_NOTES_OF_A_KIND);
    node_buckets_free(&buckets);
}

void fabric_report_text(const struct survey *survey, struct buffer *text)
{
    const struct fabric_finding *all = survey->findings.items;

    for (size_t first = 0, end = 1; first < survey->findings.count; end++) {
        if (end == survey->findings.count || all[end].kind != all[first].kind ||
            all[end].is_note != all[first].is_note) {
            add_findings(all + first, end - first, text);
            first = end;
        }
    }
    FOR_EACH (fabric, &survey->fabrics)
        add_summary(survey, fabric, text);
}

json_t *fabric_guid_json(uint64_t guid)
{
    return json_sprintf("0x%016" PRIx64, guid);
}

json_t *fabric_summary_json(const struct survey *survey, const struct fabric *fabric)
{
    const struct fabric_totals totals = totals_of(survey, fabric);
    json_t *object = json_must(
        json_pack("{s:s, s:o, s:o, s:s, s:I, s:I, s:I, s:I}", "type", "fabric", "fabric",
                  json_from_text(fabric->name), "source", json_from_text(fabric->source), "time",
                  timestamp_of((double)fabric->time, true).text, "switches",
                  (json_int_t)totals.switches, "nodes", (json_int_t)totals.nodes, "healthy",
                  (json_int_t)totals.healthy, "faults", (json_int_t)totals.faults));

    json_put_text(object, "subnet_manager", fabric->manager ? fabric->manager->device->name : NULL);
    return object;
}

static json_t *place_json(const struct fabric_device *device, const struct fabric_port *port)
{
    if (!device)
        return json_null();
    return json_pack("{s:s, s:o, s:o}", "name", device->name, "guid",
                     fabric_guid_json(device->guid), "port",
                     port ? json_integer(port->number) : json_null());
}

json_t *fabric_finding_json(const struct fabric_finding *finding)
{
    const struct fabric_port *peer = finding->port ? finding->port->peer : NULL;
    json_t *object = json_must(json_pack("{s:s, s:s}", "type", finding->is_note ? "note" : "fault",
                                         "kind", finding_kind_name(finding->kind)));

    json_put_text(object, "fabric", finding->fabric ? finding->fabric->name : NULL);
    json_put_text(object, "node", finding->node ? finding->node->name : NULL);
    json_put_text(object, "nic", finding->rail ? finding->rail->nic : NULL);
    json_put(object, "switch", place_json(finding->device, finding->port));
    json_put(object, "peer", place_json(peer ? peer->device : NULL, peer));
    json_put_text(object, "text", finding->text);
    return object;
}

void fabric_report_json(const struct survey *survey, struct buffer *lines)
{
    FOR_EACH (finding, &survey->findings)
        json_add_line(lines, fabric_finding_json(finding));
    FOR_EACH (fabric, &survey->fabrics)
        json_add_line(lines, fabric_summary_json(survey, fabric));
}
