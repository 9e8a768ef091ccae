/* judge_counters.c - finds error counters that have grown since they were last read. */
#include <inttypes.h>

#include "common/buffer.h"
#include "engine/fabric/internal.h"

enum { SECONDS_IN_AN_HOUR = 3600 };

/* A counter that has fallen was reset in between, so all that it shows is new. */
static uint64_t growth(uint64_t then, uint64_t now)
{
    return now >= then ? now - then : now;
}

static bool has_physical_errors(const struct port_counters *counters)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counter_kinds[i].is_physical && counters->values[i])
            return true;
    return false;
}

/* Returns true if a counter of physical errors is among those that it lists. */
static bool list_growth(const struct port_counters *then, const struct port_counters *now,
                        struct buffer *list)
{
    const double seconds = now->time > then->time ? (double)(now->time - then->time) : 1;
    bool is_physical = false;

    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        const uint64_t more = growth(then->values[i], now->values[i]);
        const double hourly = (double)more * SECONDS_IN_AN_HOUR / seconds;

        if (!more)
            continue;
        buffer_printf(list, "%s%s +%" PRIu64 " (%.*f an hour)", list->length ? ", " : "",
                      counter_kinds[i].name, more, hourly < 1 ? 3 : hourly < 10, hourly);
        is_physical = is_physical || counter_kinds[i].is_physical;
    }
    return is_physical;
}

static const char *end_words(struct survey *survey, const struct fabric_port *port)
{
    if (port->node)
        return pool_printf(&survey->pool, "the adapter at %s", port_words(survey, port->peer));
    if (port->peer->node)
        return port_words(survey, port);
    return pool_printf(&survey->pool, "%s, which leads to %s,", port_words(survey, port),
                       port_words(survey, port->peer));
}

static void judge_port(struct survey *survey, const struct fabric *fabric,
                       const struct fabric_port *port, const struct port_counters *then)
{
    const struct rail_node *node = port->node ? port->node : port->peer->node;
    const bool has_booted = node && then && node->status_time >= then->time;
    struct fabric_finding finding = { FINDING_ERRORS, true, fabric,
                                      .port = port_is_on_switch(port) ? port : port->peer };
    struct buffer list = { 0 };

    /* A link goes down and trains again when its node reboots, which counts as errors. */
    finding.is_note = !then || !list_growth(then, port->counters, &list) || has_booted;
    if (list.length)
        survey_add(survey, finding, "%s has counted more errors: %s%s", end_words(survey, port),
                   list.data, has_booted ? "; the node has booted since the last sweep" : "");
    buffer_free(&list);
    finding.kind = FINDING_UNREAD;
    finding.is_note = true;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counter_kinds[i].is_physical && port->counters->values[i] == counter_kinds[i].largest)
            survey_add(survey, finding,
                       "%s has a full %s, which hides new errors; reset it with perfquery -R",
                       end_words(survey, port), counter_kinds[i].name);
}

void judge_counters(struct survey *survey, const struct fabric *fabric)
{
    size_t undated = 0;

    FOR_EACH_DEVICE (device, &fabric->topology) {
        FOR_EACH_LINK (port, device) {
            const struct fabric_port *old;

            if (!port->counters)
                continue;
            old = survey_same_cable(survey, port);
            undated += !(old && old->counters) && has_physical_errors(port->counters);
            judge_port(survey, fabric, port, old ? old->counters : NULL);
        }
    }
    if (undated)
        survey_add(
            survey, (struct fabric_finding){ FINDING_ERRORS, true, fabric },
            "%zu port%s of %s had errors when first read; the next sweep shows whether they grow",
            undated, undated == 1 ? "" : "s", fabric->name);
    if (fabric->counters_error)
        survey_add(survey, (struct fabric_finding){ FINDING_UNREAD, false, fabric },
                   "the error counters of %s were not read, since ibqueryerrors failed: %s",
                   fabric->name, fabric->counters_error);
    else if (fabric->unread_devices)
        survey_add(survey, (struct fabric_finding){ FINDING_UNREAD, true, fabric },
                   "%zu device%s of %s gave no error counters; ibqueryerrors names %s",
                   fabric->unread_devices, fabric->unread_devices == 1 ? "" : "s", fabric->name,
                   fabric->unread_devices == 1 ? "it" : "them");
}
