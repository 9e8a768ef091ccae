#include "engine/fabric/survey.h"

#include "common/text.h"
#include "db/store/state.h"
#include "engine/fabric/faults.h"
#include "engine/fabric/internal.h"

#define CABLING "cabling"

enum { MOST_NAMES = 3 };

uint64_t fabric_lowest_guid(const struct fabric *fabric)
{
    uint64_t of_switch = UINT64_MAX, of_port = UINT64_MAX;

    FOR_EACH_DEVICE (device, &fabric->topology) {
        if (device->type == DEVICE_SWITCH && device->guid < of_switch)
            of_switch = device->guid;
        FOR_EACH_LINK (port, device)
            of_port = port->guid < of_port ? port->guid : of_port;
    }
    return of_switch < UINT64_MAX ? of_switch : of_port;
}

/* A fabric keeps the id that most of its switches had, found by Boyer and Moore's vote. */
static uint64_t id_of(const struct survey *survey, const struct fabric *fabric)
{
    uint64_t id = fabric_lowest_guid(fabric);
    size_t lead = 0;

    FOR_EACH_DEVICE (device, &fabric->topology) {
        const struct fabric_device *old = topology_device(&survey->before, device->guid);

        if (!old || !old->fabric_id)
            continue;
        id = lead ? id : old->fabric_id;
        lead = id == old->fabric_id ? lead + 1 : lead - 1;
    }
    return id;
}

static const char *name_of(struct survey *survey, const struct fabric *fabric)
{
    struct buffer name = { 0 };
    size_t count = 0;

    /* Accepted rails give a fabric its name only if no others do. */
    for (int accepted = 0; accepted <= 1 && !count; accepted++)
        for (const struct rail_group *group = survey->nodes.groups; group; group = group->hh.next)
            if (group->fabric == fabric && group->is_accepted == accepted && ++count <= MOST_NAMES)
                buffer_printf(&name, "%s%s", name.length ? "+" : "", group->name);
    if (count > MOST_NAMES)
        buffer_printf(&name, "+%zu more", count - MOST_NAMES);
    return count ? pool_take(&survey->pool, buffer_take(&name)) : fabric->source;
}

static bool is_outdated(const struct survey *survey)
{
    FOR_EACH (fabric, &survey->fabrics) {
        FOR_EACH_DEVICE (device, &fabric->topology) {
            const struct fabric_device *old = topology_device(&survey->before, device->guid);

            if (fabric->is_saved && old && old->type == DEVICE_SWITCH &&
                old->last_seen > fabric->time)
                return true;
        }
    }
    return false;
}

static void read_cabling(struct survey *survey, struct db *db)
{
    json_t *value = state_get(db, STATE_FABRICS, CABLING);

    if (value && !cabling_decode(value, &survey->before))
        db_warn(db,
                "the stored cabling cannot be read, so this sweep is not compared with the last");
    json_decref(value);
    survey->is_outdated = is_outdated(survey);
    if (survey->is_outdated) {
        db_warn(db,
                "a later sweep is on record, so this one is neither compared with it nor stored");
        topology_free(&survey->before);
    }
}

int survey_judge(struct survey *survey, struct db *db, const struct strlist *selected,
                 struct error *err)
{
    read_cabling(survey, db);
    if (rail_nodes_read(&survey->nodes, db, selected, err) < 0)
        return -1;
    rail_nodes_recall(&survey->nodes, &survey->before);
    rail_nodes_locate(&survey->nodes, &survey->fabrics, &survey->before);
    FOR_EACH (fabric, &survey->fabrics) {
        fabric->id = id_of(survey, fabric);
        fabric->name = name_of(survey, fabric);
    }
    judge_switches(survey);
    judge_nodes(survey);
    FOR_EACH (fabric, &survey->fabrics) {
        judge_uplinks(survey, fabric);
        judge_cables(survey, fabric);
        judge_counters(survey, fabric);
    }
    survey_sort(survey);
    return 0;
}

void survey_store(struct survey *survey, struct db *db)
{
    json_t *value;

    if (survey->is_outdated)
        return;
    fabric_faults_store(survey, db);
    cabling_update(survey);
    value = cabling_encode(&survey->before);
    state_set(db, STATE_FABRICS, CABLING, value);
    json_decref(value);
}

void survey_free(struct survey *survey)
{
    fabrics_free(&survey->fabrics);
    rail_nodes_free(&survey->nodes);
    topology_free(&survey->before);
    free(survey->findings.items);
    pool_free(&survey->pool);
}
