/* findings.c - collects a survey's findings, and relates stored ports to swept ones. */
#include <string.h>

#include "common/text.h"
#include "engine/fabric/internal.h"

static const struct {
    const char *name;
    bool may_be_meant; /* The administrator may accept it. */
} kinds[] = {
    [FINDING_NO_MANAGER] = { "no-subnet-manager" },
    [FINDING_JOINED] = { "joined-fabrics", true },
    [FINDING_SILENT] = { "no-answer" },
    [FINDING_SWITCH_GONE] = { "switch-gone", true },
    [FINDING_WRONG_FABRIC] = { "wrong-fabric" },
    [FINDING_MISSING] = { "missing" },
    [FINDING_NO_LID] = { "no-lid" },
    [FINDING_FEW_UPLINKS] = { "few-uplinks", true },
    [FINDING_LOST_LINK] = { "lost-link", true },
    [FINDING_SLOW_LINK] = { "slow-link", true },
    [FINDING_MOVED] = { "moved", true },
    [FINDING_ERRORS] = { "errors" },
    [FINDING_UNREAD] = { "counters-unread" },
    [FINDING_NOT_SWEPT] = { "not-swept" },
    [FINDING_REPLACED] = { "switch-replaced" },
    [FINDING_UNDEFINED] = { "undefined-host" },
    [FINDING_UNIDENTIFIED] = { "unidentified" },
    [FINDING_FIRMWARE] = { "firmware" },
};

const char *finding_kind_name(enum fabric_finding_kind kind)
{
    return kinds[kind].name;
}

void survey_add(struct survey *survey, struct fabric_finding finding, const char *format, ...)
{
    const struct fabric_port *far = finding.port ? finding.port->peer : NULL;
    va_list values;

    if (!finding.node && !finding.rail && far) {
        finding.node = far->node;
        finding.rail = far->rail;
    }
    finding.node = finding.rail ? finding.rail->node : finding.node;
    finding.device = finding.port ? finding.port->device : finding.device;
    if (finding.node && !finding.node->is_selected)
        return;
    va_start(values, format);
    finding.text = make_printable(pool_take(&survey->pool, xvasprintf(format, values)));
    va_end(values);
    if (survey->accepts && kinds[finding.kind].may_be_meant) {
        finding.is_note = true;
        finding.text = pool_printf(&survey->pool, "%s (accepted)", finding.text);
    }
    *APPEND(&survey->findings) = finding;
}

static int by_urgency(const void *a, const void *b)
{
    const struct fabric_finding *one = a, *other = b;
    int order = (int)one->is_note - (int)other->is_note;

    if (!order)
        order = (int)one->kind - (int)other->kind;
    if (!order)
        order = strverscmp(one->node ? one->node->name : "", other->node ? other->node->name : "");
    if (!order)
        order = strverscmp(one->rail ? one->rail->nic : "", other->rail ? other->rail->nic : "");
    return order ? order : strverscmp(one->text, other->text);
}

void survey_sort(struct survey *survey)
{
    if (survey->findings.count)
        qsort(survey->findings.items, survey->findings.count, sizeof(*survey->findings.items),
              by_urgency);
}

const char *port_words(struct survey *survey, const struct fabric_port *port)
{
    if (port->external)
        return pool_printf(&survey->pool, "%s port %u (external port %u)", port->device->name,
                           port->number, port->external);
    return pool_printf(&survey->pool, "%s port %u", port->device->name, port->number);
}

const char *cable_words(struct survey *survey, const struct fabric_port *port)
{
    if (!port->peer || port->peer->node)
        return port_words(survey, port);
    return pool_printf(&survey->pool, "%s to %s", port_words(survey, port),
                       port_words(survey, port->peer));
}

struct fabric_port *survey_port_now(const struct survey *survey, const struct fabric_port *old)
{
    FOR_EACH (fabric, &survey->fabrics) {
        struct fabric_port *port = topology_same_port(&fabric->topology, old);

        if (port && (port->peer || port->is_silent))
            return port;
    }
    return NULL;
}

struct fabric_device *survey_device_now(const struct survey *survey,
                                        const struct fabric_device *old)
{
    FOR_EACH (fabric, &survey->fabrics) {
        struct fabric_device *device = topology_device(&fabric->topology, old->guid);

        if (device)
            return device;
    }
    return NULL;
}

const struct fabric *survey_fabric_with(const struct survey *survey,
                                        const struct fabric_device *old)
{
    FOR_EACH (fabric, &survey->fabrics)
        if (topology_device(&fabric->topology, old->guid))
            return fabric;
    return NULL;
}

const struct fabric *survey_fabric_that_lost(const struct survey *survey,
                                             const struct fabric_device *old)
{
    if (old->type != DEVICE_SWITCH || survey_device_now(survey, old))
        return NULL;
    FOR_EACH (fabric, &survey->fabrics)
        if (fabric->id == old->fabric_id)
            return fabric;
    return NULL;
}

const struct fabric_port *survey_same_cable(const struct survey *survey,
                                            const struct fabric_port *port)
{
    const struct fabric_port *old = topology_same_port(&survey->before, port);

    return old && port_is_same(old->peer, port->peer) ? old : NULL;
}

bool survey_joins_fabrics(const struct survey *survey, const struct fabric_port *port)
{
    const struct fabric_device *near = topology_device(&survey->before, port->device->guid);
    const struct fabric_device *far = topology_device(&survey->before, port->peer->device->guid);

    return near && far && near->fabric_id && far->fabric_id && near->fabric_id != far->fabric_id;
}

bool rail_is_misplaced(const struct node_rail *rail)
{
    return rail && rail->port && rail->fabric != rail->group->fabric;
}
