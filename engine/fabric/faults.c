#include "engine/fabric/faults.h"

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/store/state.h"
#include "engine/fabric/survey.h"

#define SHARED_FAULTS "faults"

static bool has_every_network(const struct survey *survey)
{
    for (const struct rail_group *group = survey->nodes.groups; group; group = group->hh.next)
        if (!group->fabric)
            return false;
    return true;
}

/* Accepting a sweep of every network says that any other fabric is gone. */
static bool was_swept(const struct survey *survey, const json_t *fault)
{
    if (survey->accepts && has_every_network(survey))
        return true;
    FOR_EACH (fabric, &survey->fabrics)
        if ((json_int_t)fabric->id == json_integer_value(json_object_get(fault, "fabric")) ||
            text_equal(fabric->name, json_string_at(fault, "fabric_name")))
            return true;
    return false;
}

/* A fault stays if its rail is still defined, and this survey has not seen that rail's fabric. */
static bool stays(const struct survey *survey, const struct rail_node *node, const json_t *fault)
{
    const char *nic = json_string_at(fault, "nic");

    if (!node || !nic)
        return !was_swept(survey, fault);
    FOR_EACH (rail, &node->rails)
        if (text_equal(rail->nic, nic))
            return !rail->port && !was_swept(survey, fault);
    return false;
}

static json_t *encode(const struct fabric_finding *finding)
{
    json_t *fault = json_must(json_pack(
        "{s:s, s:o, s:I, s:I, s:o}", "kind", finding_kind_name(finding->kind), "text",
        json_from_text(finding->text), "time", (json_int_t)finding->fabric->time, "fabric",
        (json_int_t)finding->fabric->id, "fabric_name", json_from_text(finding->fabric->name)));

    json_put_if_set(fault, "nic", finding->rail ? finding->rail->nic : NULL);
    return fault;
}

/* "fresh" is an array of the new faults, or NULL. This releases it. */
static void replace(const struct survey *survey, struct db *db, const struct rail_node *node,
                    json_t *fresh)
{
    const enum state_kind kind = node ? STATE_FABRIC_FAULTS : STATE_FABRICS;
    const char *name = node ? node->name : SHARED_FAULTS;
    json_t *old = state_get(db, kind, name), *fault;
    size_t at;

    json_array_foreach (old, at, fault) {
        if (stays(survey, node, fault)) {
            fresh = fresh ? fresh : json_must(json_array());
            json_push(fresh, json_incref(fault));
        }
    }
    if (old || fresh)
        state_set(db, kind, name, fresh);
    json_decref(old);
    json_decref(fresh);
}

void fabric_faults_store(const struct survey *survey, struct db *db)
{
    const struct rail_nodes *nodes = &survey->nodes;
    json_t **fresh = xcalloc(nodes->count + 1, sizeof(json_t *));

    FOR_EACH (finding, &survey->findings) {
        json_t **faults =
            &fresh[finding->node ? (size_t)(finding->node - nodes->items) : nodes->count];

        if (finding->is_note || !finding->fabric)
            continue;
        *faults = *faults ? *faults : json_must(json_array());
        json_push(*faults, encode(finding));
    }
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i].is_selected)
            replace(survey, db, &nodes->items[i], fresh[i]);
    replace(survey, db, NULL, fresh[nodes->count]);
    free(fresh);
}

json_t *fabric_faults_read(struct db *db, const char *node, const char *status_time)
{
    json_t *stored =
        state_get(db, node ? STATE_FABRIC_FAULTS : STATE_FABRICS, node ? node : SHARED_FAULTS);
    json_t *faults = json_must(json_array()), *fault;
    size_t at;

    json_array_foreach (stored, at, fault) {
        const char *kind = json_string_at(fault, "kind");

        if (kind && json_string_at(fault, "text") &&
            !(text_equal(kind, finding_kind_name(FINDING_MISSING)) &&
              cluster_status_time(status_time) >
                  json_integer_value(json_object_get(fault, "time"))))
            json_push(faults, json_incref(fault));
    }
    json_decref(stored);
    return faults;
}
