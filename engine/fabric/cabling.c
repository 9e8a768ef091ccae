/* cabling.c - keeps what earlier sweeps have seen of all fabrics, as one topology.
 *
 * A port keeps its last peer while it has no cable, so that a missing node or a dead link is
 * reported with its place at every sweep, and not only at the first. Two ports therefore need not
 * name each other. The stored form is an array of devices, in which GUIDs are signed numbers:
 *
 *     [GUID, TYPE, DESCRIPTION, MODEL, FABRIC, LAST SEEN, ACCEPTED UPLINKS, PORTS]
 *
 * PORTS has a string for each port, because a large fabric would have half a million JSON values.
 * PEER is the position of a device in the array, counted from 1:
 *
 *     "NUMBER EXTERNAL GUID PEER PEER-PORT WIDTH LANE-SPEED ACCEPTED [TIME COUNT...] [=OWNER]"
 */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "common/text.h"
#include "engine/fabric/internal.h"
#include "engine/fabric/scan.h"

enum { GUID, TYPE, DESCRIPTION, MODEL, FABRIC, LAST_SEEN, UPLINKS, PORTS };
enum { KEPT_SECONDS = 90 * 24 * 3600 };

static json_int_t number_at(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

static struct fabric_device *decode_device(const json_t *entry, struct topology *cabling)
{
    const json_t *description = json_array_get(entry, DESCRIPTION);
    const json_int_t type = number_at(entry, TYPE);
    struct fabric_device *device;

    if (!json_is_string(description) || type < 0 || type > DEVICE_ROUTER)
        return NULL;
    device = topology_add_device(cabling, (uint64_t)number_at(entry, GUID),
                                 (enum fabric_device_type)type);
    topology_describe(cabling, device, json_string_value(description),
                      json_string_length(description));
    device->model = (unsigned)(number_at(entry, MODEL) & UINT16_MAX);
    device->fabric_id = (uint64_t)number_at(entry, FABRIC);
    device->last_seen = number_at(entry, LAST_SEEN);
    device->accepted_uplinks = (unsigned)(number_at(entry, UPLINKS) & TOPOLOGY_LAST_PORT);
    return device;
}

static bool decode_port(const char *at, struct fabric_device *device,
                        const struct device_list *devices, struct topology *cabling)
{
    unsigned number, peer, peer_number, is_accepted;
    struct fabric_port *port;
    uint64_t guid, time;

    if (!at || !scan_small(&at, TOPOLOGY_LAST_PORT, &number))
        return false;
    port = topology_add_port(cabling, device, number);
    if (!scan_small(&at, UINT16_MAX, &port->external) || !scan_hex(&at, &guid) ||
        !scan_small(&at, (unsigned)devices->count, &peer) ||
        !scan_small(&at, TOPOLOGY_LAST_PORT, &peer_number) ||
        !scan_small(&at, UINT8_MAX, &port->rate.width) ||
        !scan_small(&at, UINT_MAX, &port->rate.lane_speed) || !scan_small(&at, 1, &is_accepted))
        return false;
    topology_set_port_guid(cabling, port, guid);
    port->peer = peer ? topology_add_port(cabling, devices->items[peer - 1], peer_number) : NULL;
    port->is_accepted = is_accepted;
    if (scan_decimal(&at, &time)) {
        port->counters = pool_alloc(&cabling->pool, sizeof(*port->counters));
        port->counters->time = (int64_t)(time & INT64_MAX);
        for (size_t i = 0; i < COUNTER_COUNT && scan_decimal(&at, &port->counters->values[i]); i++)
            continue;
    }
    port->owner = scan_text(&at, "=") ? pool_text(&cabling->pool, at) : NULL;
    return true;
}

bool cabling_decode(const json_t *value, struct topology *cabling)
{
    bool is_sound = json_is_array(value);
    struct device_list devices = { 0 };
    const json_t *port;
    size_t j;

    for (size_t i = 0; is_sound && i < json_array_size(value); i++) {
        struct fabric_device *device = decode_device(json_array_get(value, i), cabling);

        *APPEND(&devices) = device;
        is_sound = device;
    }
    for (size_t i = 0; i < devices.count; i++)
        json_array_foreach (json_array_get(json_array_get(value, i), PORTS), j, port)
            is_sound = is_sound &&
                       decode_port(json_string_value(port), devices.items[i], &devices, cabling);
    free(devices.items);
    if (is_sound)
        topology_finish(cabling);
    else
        topology_free(cabling);
    return is_sound;
}

static json_t *encode_port(const struct fabric_port *port, struct buffer *text)
{
    size_t count = port->counters ? COUNTER_COUNT : 0;

    buffer_truncate(text, 0);
    buffer_printf(text, "%u %u %" PRIx64 " %u %u %u %u %d", port->number, port->external,
                  port->guid, port->peer->device->stored_number, port->peer->number,
                  port->rate.width, port->rate.lane_speed, port->is_accepted);
    if (port->counters)
        buffer_printf(text, " %" PRId64, port->counters->time);
    while (count && !port->counters->values[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, " %" PRIu64, port->counters->values[i]);
    if (port->owner && text_is_utf8(port->owner, strlen(port->owner)))
        buffer_printf(text, " =%s", port->owner);
    return json_stringn_nocheck(text->data, text->length);
}

json_t *cabling_encode(const struct topology *cabling)
{
    json_t *devices = json_must(json_array());
    struct buffer text = { 0 };
    unsigned count = 0;

    FOR_EACH_DEVICE (device, cabling)
        device->stored_number = device_next_link(device, 0) ? ++count : 0;
    FOR_EACH_DEVICE (device, cabling) {
        json_t *ports;

        if (!device->stored_number)
            continue;
        ports = json_must(json_array());
        FOR_EACH_LINK (port, device)
            json_push(ports, encode_port(port, &text));
        json_push(devices,
                  json_pack("[IisiIIio]", (json_int_t)device->guid, (int)device->type,
                            device->description, (int)device->model, (json_int_t)device->fabric_id,
                            (json_int_t)device->last_seen, (int)device->accepted_uplinks, ports));
    }
    buffer_free(&text);
    return devices;
}

/* Returns true if a stored cable is no longer worth remembering. */
static bool is_stale(const struct survey *survey, const struct fabric_port *old)
{
    const struct fabric_port *other_end;
    const bool is_between_switches = port_is_on_switch(old) && port_is_on_switch(old->peer);

    if (survey_port_now(survey, old))
        return false;
    other_end = survey_port_now(survey, old->peer);
    if (old->is_given_up || old->device->is_replaced || (other_end && other_end->peer))
        return true;
    if (old->device->type != DEVICE_SWITCH)
        return old->device->last_seen < survey->fabrics.items[0].time - KEPT_SECONDS;
    if (survey->accepts && !other_end && survey_fabric_that_lost(survey, old->device))
        return true;
    return survey->accepts && is_between_switches && survey_device_now(survey, old->device);
}

static struct fabric_port *store_end(struct topology *cabling, const struct fabric_port *port)
{
    return topology_add_port(cabling,
                             topology_add_device(cabling, port->device->guid, port->device->type),
                             port->number);
}

static const char *owner_of(const struct fabric_port *port, struct pool *pool)
{
    if (port->rail)
        return pool_printf(pool, "%s %s", port->node->name, port->rail->nic);
    return port->node ? port->node->name : NULL;
}

/* The best rate of a cable stays, so that it is a fault for as long as the cable is slower. */
static void update_port(struct survey *survey, const struct fabric_port *port)
{
    struct topology *cabling = &survey->before;
    const bool is_same = survey_same_cable(survey, port);
    struct fabric_port *stored = store_end(cabling, port);

    stored->peer = store_end(cabling, port->peer);
    stored->external = port->external;
    stored->is_accepted = port->is_accepted || (is_same && stored->is_accepted);
    stored->owner = owner_of(port, &cabling->pool);
    topology_set_port_guid(cabling, stored, port->guid);
    if (!is_same || port->is_accepted ||
        link_rate_total(port->rate) > link_rate_total(stored->rate))
        stored->rate = port->rate;
    if (!is_same || port->counters)
        stored->counters = port->counters;
}

/* A wrong cable is not stored, so that putting it right is no change. */
static bool is_to_be_stored(const struct survey *survey, const struct fabric_port *port)
{
    const struct fabric_port *host = port->node ? port : port->peer;

    if (host->node)
        return host->node->is_selected && !rail_is_misplaced(host->rail);
    return survey->accepts || !survey_joins_fabrics(survey, port);
}

static void update_device(struct survey *survey, const struct fabric *fabric,
                          const struct fabric_device *device, uint64_t fabric_id)
{
    struct fabric_device *stored = topology_add_device(&survey->before, device->guid, device->type);

    if (!stored->fabric_id || survey->accepts)
        stored->fabric_id = device->type == DEVICE_SWITCH ? fabric_id : 0;
    if (survey->accepts && device->accepted_uplinks)
        stored->accepted_uplinks = device->accepted_uplinks;
    stored->description = device->description;
    stored->model = device->model;
    stored->last_seen = fabric->time;
    FOR_EACH_LINK (port, device)
        if (is_to_be_stored(survey, port))
            update_port(survey, port);
}

/* When the cabling is accepted, a fabric that was cut in two becomes two fabrics. */
static uint64_t id_to_store(const struct survey *survey, const struct fabric *fabric)
{
    FOR_EACH (other, &survey->fabrics)
        if (survey->accepts && other != fabric && other->id == fabric->id)
            return fabric_lowest_guid(fabric);
    return fabric->id;
}

void cabling_update(struct survey *survey)
{
    FOR_EACH_DEVICE (old, &survey->before)
        FOR_EACH_LINK (port, old)
            if (is_stale(survey, port))
                port->peer = NULL;
    FOR_EACH (fabric, &survey->fabrics) {
        const uint64_t id = id_to_store(survey, fabric);

        FOR_EACH_DEVICE (device, &fabric->topology)
            update_device(survey, fabric, device, id);
    }
}
