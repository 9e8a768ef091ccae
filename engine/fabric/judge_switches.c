/* judge_switches.c - finds switches that are silent, gone or replaced, and a missing subnet
 * manager. */
#include <inttypes.h>

#include "engine/fabric/internal.h"

static void judge_lost_switch(struct survey *survey, const struct fabric *fabric,
                              struct fabric_device *old)
{
    const struct fabric_port *silent = NULL, *neighbour = NULL;
    const struct fabric_device *successor = NULL;

    FOR_EACH_LINK (port, old) {
        const struct fabric_port *now = survey_port_now(survey, port->peer);

        if (now && !now->peer)
            silent = silent ? silent : now;
        else if (now && port_is_on_switch(now->peer) &&
                 !topology_device(&survey->before, now->peer->device->guid))
            successor = now->peer->device;
        else if (!neighbour && port_is_on_switch(port->peer))
            neighbour = port->peer;
    }
    old->is_replaced = successor && !silent;
    if (silent)
        survey_add(survey, (struct fabric_finding){ FINDING_SILENT, false, fabric, .device = old },
                   "the switch %s does not answer, although its link to %s is up", old->name,
                   port_words(survey, silent));
    else if (successor)
        survey_add(survey,
                   (struct fabric_finding){ FINDING_REPLACED, true, fabric, .device = successor },
                   "the switch %s has taken the place of %s (0x%016" PRIx64 ")", successor->name,
                   old->description, old->guid);
    else
        survey_add(survey,
                   (struct fabric_finding){ FINDING_SWITCH_GONE, false, fabric, .device = old },
                   "the switch %s is gone%s%s", old->name, neighbour ? "; it was cabled to " : "",
                   neighbour ? port_words(survey, neighbour) : "");
}

static void judge_port(struct survey *survey, const struct fabric *fabric,
                       const struct fabric_port *port)
{
    const struct fabric_port *old = topology_same_port(&survey->before, port);
    const struct fabric_finding finding = { FINDING_SILENT, false, fabric, .port = port };

    if (port->peer)
        survey_add(survey, finding, "%s, at %s, answers only some queries",
                   port->peer->device->name, port_words(survey, port));
    else if (!old || !old->peer)
        survey_add(survey, finding,
                   "the switch or adapter at the other end of %s does not answer, although the "
                   "link is up",
                   port_words(survey, port));
    else if (!survey_fabric_that_lost(survey, old->peer->device))
        survey_add(survey, finding, "%s does not answer at %s, although the link is up",
                   old->peer->device->name, port_words(survey, port));
}

static void judge_addresses(struct survey *survey, const struct fabric *fabric)
{
    const struct fabric_port *start = fabric->origin ? fabric->origin->peer : NULL;

    if (fabric->lacks_manager) {
        survey_add(survey,
                   (struct fabric_finding){ FINDING_NO_MANAGER, false, fabric,
                                            .device = start ? start->device : NULL },
                   "no subnet manager runs on the fabric of %s%s%s; start opensm, or enable "
                   "the subnet manager of a switch",
                   fabric->name, start ? ", as seen from " : "",
                   start ? port_words(survey, start) : "");
        return;
    }
    FOR_EACH_DEVICE (device, &fabric->topology) {
        if (device->type == DEVICE_SWITCH && !port_has_lid(device_port(device, 0)))
            survey_add(survey,
                       (struct fabric_finding){ FINDING_NO_LID, false, fabric, .device = device },
                       "the subnet manager has given the switch %s no LID", device->name);
        FOR_EACH_LINK (port, device)
            if (device_is_host(device) && !port_has_lid(port))
                survey_add(
                    survey,
                    (struct fabric_finding){ FINDING_NO_LID, false, fabric, .port = port->peer },
                    "the link at %s is up, but the subnet manager has given it no LID",
                    cable_words(survey, port->peer));
    }
}

void judge_switches(struct survey *survey)
{
    FOR_EACH_DEVICE (old, &survey->before) {
        const struct fabric *fabric = survey_fabric_that_lost(survey, old);

        if (fabric)
            judge_lost_switch(survey, fabric, old);
    }
    FOR_EACH (fabric, &survey->fabrics) {
        judge_addresses(survey, fabric);
        FOR_EACH_DEVICE (device, &fabric->topology)
            for (unsigned number = 0; number < device->slots; number++)
                if (device->ports[number] && device->ports[number]->is_silent)
                    judge_port(survey, fabric, device->ports[number]);
    }
}
