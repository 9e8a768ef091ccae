/* judge_nodes.c - compares the hosts on the fabrics with the defined nodes. */
#include <string.h>

#include "common/text.h"
#include "engine/fabric/internal.h"

struct node_judge {
    struct survey *survey;
    /* These are by fabric: adapters that name no host, and rails that could be one of them. */
    size_t *nameless, *unknown;
};

static size_t index_of(const struct node_judge *judge, const struct fabric *fabric)
{
    return (size_t)(fabric - judge->survey->fabrics.items);
}

static void judge_strangers(struct node_judge *judge, const struct fabric *fabric)
{
    struct survey *survey = judge->survey;

    FOR_EACH_DEVICE (device, &fabric->topology) {
        FOR_EACH_LINK (port, device) {
            char *host;

            if (!device_is_host(device) || port->node || port == fabric->origin)
                continue;
            host = described_host(device->description);
            judge->nameless[index_of(judge, fabric)] += !host;
            survey_add(survey,
                       (struct fabric_finding){ host ? FINDING_UNDEFINED : FINDING_UNIDENTIFIED,
                                                true, fabric, .port = port->peer },
                       "\"%s\" at %s %s", device->name, port_words(survey, port->peer),
                       host ? "is not a defined node" : "names no host");
            free(host);
        }
    }
}

static const struct node_rail *swapped_with(const struct node_rail *rail)
{
    FOR_EACH (other, &rail->node->rails)
        if (other->port && other->fabric == rail->group->fabric &&
            other->group->fabric == rail->fabric)
            return other;
    return NULL;
}

static void judge_misplaced(struct survey *survey, const struct node_rail *rail)
{
    const struct node_rail *other = swapped_with(rail);
    const char *swap = !other ? ""
                              : pool_printf(&survey->pool, "; %s and %s are swapped",
                                            (other < rail ? other : rail)->nic,
                                            (other < rail ? rail : other)->nic);

    survey_add(survey,
               (struct fabric_finding){ FINDING_WRONG_FABRIC, false, rail->fabric, .rail = rail,
                                        .port = rail->port->peer },
               "it is cabled to %s, which is on the fabric of %s and not of %s%s",
               port_words(survey, rail->port->peer), rail->fabric->name, rail->group->name, swap);
}

static void judge_missing(struct node_judge *judge, const struct node_rail *rail)
{
    struct survey *survey = judge->survey;
    const struct fabric *fabric = rail->group->fabric;
    const size_t nameless = judge->nameless[index_of(judge, fabric)];
    struct fabric_finding finding = { FINDING_MISSING, rail->node->is_off, fabric, .rail = rail,
                                      .port = rail->last_port ? rail->last_port->peer : NULL };

    if (rail->node->is_off) {
        survey_add(survey, finding, "it is powered off");
    } else if (rail->is_optional) {
        finding.is_note = true;
        survey_add(survey, finding, "it is missing from the fabric of %s, and is optional",
                   fabric->name);
    } else if (finding.port && survey_fabric_that_lost(survey, finding.port->device)) {
        survey_add(survey, finding, "it is missing from the fabric of %s, as is its switch %s",
                   fabric->name, finding.port->device->name);
    } else if (!rail->guid && judge->unknown[index_of(judge, fabric)] <= nameless) {
        finding.kind = FINDING_UNIDENTIFIED;
        finding.is_note = true;
        survey_add(survey, finding,
                   "it was not found, but may be one of the adapters that name no host; run "
                   "'railyard status --live' to learn its GUID");
    } else if (finding.port) {
        survey_add(survey, finding, "it is missing from the fabric of %s; it was last seen at %s",
                   fabric->name, port_words(survey, finding.port));
    } else {
        survey_add(survey, finding, "it is missing from the fabric of %s%s", fabric->name,
                   nameless && !rail->guid ? ", unless it is an adapter that names no host" : "");
    }
}

static void judge_unswept(struct survey *survey, const struct rail_group *group)
{
    const struct strlist *ports = &survey->fabrics.unswept_ports;
    const char *reasons = pool_take(&survey->pool, strlist_join(ports, ", and "));
    bool is_selected = false;

    FOR_EACH (rail, &group->rails)
        is_selected = is_selected || (*rail)->node->is_selected;
    /* A port of our own that has no link may be the way to that fabric. */
    if (is_selected)
        survey_add(survey, (struct fabric_finding){ FINDING_NOT_SWEPT, !ports->count },
                   "the fabric of %s was not swept%s%s", group->name, *reasons ? "; " : "",
                   reasons);
}

static int by_model_and_firmware(const void *a, const void *b)
{
    const struct node_rail *one = *(struct node_rail *const *)a,
                           *other = *(struct node_rail *const *)b;
    const int order = (int)one->port->device->model - (int)other->port->device->model;

    return order ? order : strverscmp(one->firmware, other->firmware);
}

/* The rails are of one model, and sorted. In a tie, the later firmware is the usual one. */
static void judge_model(struct survey *survey, struct node_rail *const *rails, size_t count)
{
    const char *usual = NULL;

    for (size_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i && text_equal(rails[i]->firmware, rails[i - 1]->firmware) ? run + 1 : 1;
        usual = run >= longest ? rails[i]->firmware : usual;
        longest = run > longest ? run : longest;
    }
    for (size_t i = 0; i < count; i++)
        if (!text_equal(rails[i]->firmware, usual))
            survey_add(survey,
                       (struct fabric_finding){ FINDING_FIRMWARE, true, rails[i]->fabric,
                                                .rail = rails[i], .port = rails[i]->port->peer },
                       "it has firmware %s, but similar adapters have %s", rails[i]->firmware,
                       usual);
}

static void judge_firmware(struct survey *survey)
{
    struct {
        struct node_rail **items;
        size_t count;
    } rails = { 0 };

    FOR_EACH (node, &survey->nodes)
        FOR_EACH (rail, &node->rails)
            if (rail->port && text_is_set(rail->firmware))
                *APPEND(&rails) = rail;
    if (rails.count)
        qsort(rails.items, rails.count, sizeof(struct node_rail *), by_model_and_firmware);
    for (size_t first = 0, end = 1; first < rails.count; end++) {
        if (end == rails.count ||
            rails.items[end]->port->device->model != rails.items[first]->port->device->model) {
            judge_model(survey, rails.items + first, end - first);
            first = end;
        }
    }
    free(rails.items);
}

static bool is_missing(const struct node_rail *rail)
{
    return !rail->port && rail->group->fabric;
}

/* Returns true if the findings about its rails already say that the whole node is away. */
static bool is_away(const struct rail_node *node)
{
    bool has_missing_rail = false;

    FOR_EACH (rail, &node->rails) {
        if (rail->port)
            return false;
        has_missing_rail = has_missing_rail || is_missing(rail);
    }
    return node->is_off || (has_missing_rail && !node->is_up);
}

/* Only an earlier sweep knows of the cable of a port without an address, such as most of a GPU
 * node's, or of a host that is not defined. */
static void judge_former_cable(struct survey *survey, struct fabric_port *old)
{
    const struct rail_node *node = old->node;
    const struct fabric *fabric;

    if (old->rail || (old->owner && !node) || !device_is_host(old->device) ||
        !port_is_on_switch(old->peer) || survey_port_now(survey, old) ||
        survey_port_now(survey, old->peer) || (node && (!node->is_selected || is_away(node))) ||
        !(fabric = survey_fabric_with(survey, old->peer->device)))
        return;
    old->is_given_up = survey->accepts;
    survey_add(survey,
               (struct fabric_finding){ FINDING_LOST_LINK, !node, fabric, node, .port = old->peer },
               "the link from %s to %s is down", port_words(survey, old->peer),
               port_words(survey, old));
}

void judge_nodes(struct survey *survey)
{
    const size_t table_size = (survey->fabrics.count + 1) * sizeof(size_t);
    struct node_judge judge = { survey, pool_alloc(&survey->pool, table_size),
                                pool_alloc(&survey->pool, table_size) };

    FOR_EACH (fabric, &survey->fabrics)
        judge_strangers(&judge, fabric);
    FOR_EACH (node, &survey->nodes)
        FOR_EACH (rail, &node->rails)
            if (is_missing(rail) && !rail->guid && !node->is_off)
                judge.unknown[index_of(&judge, rail->group->fabric)]++;
    FOR_EACH (node, &survey->nodes) {
        FOR_EACH (rail, &node->rails) {
            if (rail_is_misplaced(rail))
                judge_misplaced(survey, rail);
            else if (is_missing(rail))
                judge_missing(&judge, rail);
        }
    }
    for (const struct rail_group *group = survey->nodes.groups; group; group = group->hh.next)
        if (!group->fabric)
            judge_unswept(survey, group);
    FOR_EACH_DEVICE (device, &survey->before)
        FOR_EACH_LINK (old, device)
            judge_former_cable(survey, old);
    judge_firmware(survey);
}
