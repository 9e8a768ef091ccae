#include "engine/fabric/topology.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"

enum { LONGEST_DESCRIPTION = 128, WIDEST_LINK = 12, AGGREGATION_NODE_MODEL = 0xcf09 };

const struct counter_kind counter_kinds[COUNTER_COUNT] = {
    { "SymbolErrorCounter", 65535, true },
    { "LinkErrorRecoveryCounter", 255, true },
    { "LinkDownedCounter", 255, true },
    { "PortRcvErrors", 65535, true },
    { "LocalLinkIntegrityErrors", 15, true },
    { "ExcessiveBufferOverrunErrors", 15, true },
    { "PortRcvRemotePhysicalErrors", 65535 },
    { "PortRcvSwitchRelayErrors", 65535 },
    { "PortXmitDiscards", 65535 },
    { "PortXmitConstraintErrors", 255 },
    { "PortRcvConstraintErrors", 255 },
    { "VL15Dropped", 65535 },
};

static const struct {
    const char *name;
    unsigned lane_speed;
} speeds[] = {
    { "SDR", 2000 },  { "DDR", 4000 },  { "QDR", 8000 },   { "FDR10", 10000 }, { "FDR", 13636 },
    { "EDR", 25000 }, { "HDR", 50000 }, { "NDR", 100000 }, { "XDR", 200000 },
};

struct fabric_port *device_next_link(const struct fabric_device *device, unsigned after)
{
    for (unsigned number = after + 1; number < device->slots; number++)
        if (device->ports[number] && device->ports[number]->peer)
            return device->ports[number];
    return NULL;
}

struct fabric_device *topology_device(const struct topology *topology, uint64_t guid)
{
    struct fabric_device *device;

    HASH_FIND(hh, topology->devices, &guid, sizeof(guid), device);
    return device;
}

struct fabric_port *device_port(const struct fabric_device *device, unsigned number)
{
    return device && number < device->slots ? device->ports[number] : NULL;
}

struct fabric_port *topology_port_with_guid(const struct topology *topology, uint64_t guid)
{
    struct fabric_port *port;

    HASH_FIND(hh, topology->ports_by_guid, &guid, sizeof(guid), port);
    return port;
}

struct fabric_port *topology_same_port(const struct topology *topology,
                                       const struct fabric_port *port)
{
    return device_port(topology_device(topology, port->device->guid), port->number);
}

struct fabric_device *topology_add_device(struct topology *topology, uint64_t guid,
                                          enum fabric_device_type type)
{
    struct fabric_device *device = topology_device(topology, guid);

    if (!device) {
        device = pool_alloc(&topology->pool, sizeof(*device));
        *device = (struct fabric_device){ guid, type, .description = "", .name = "" };
        HASH_ADD(hh, topology->devices, guid, sizeof(guid), device);
    }
    return device;
}

struct fabric_port *topology_add_port(struct topology *topology, struct fabric_device *device,
                                      unsigned number)
{
    if (number >= device->slots) {
        const unsigned slots = number >= 2 * device->slots ? number + 1 : 2 * device->slots;
        struct fabric_port **ports =
            pool_alloc(&topology->pool, slots * sizeof(struct fabric_port *));

        for (unsigned i = 0; i < device->slots; i++)
            ports[i] = device->ports[i];
        device->ports = ports;
        device->slots = slots;
    }
    if (!device->ports[number]) {
        device->ports[number] = pool_alloc(&topology->pool, sizeof(struct fabric_port));
        *device->ports[number] = (struct fabric_port){ device, number };
    }
    return device->ports[number];
}

void topology_set_port_guid(struct topology *topology, struct fabric_port *port, uint64_t guid)
{
    if (port->guid || !guid)
        return;
    port->guid = guid;
    if (!topology_port_with_guid(topology, guid))
        HASH_ADD(hh, topology->ports_by_guid, guid, sizeof(guid), port);
}

char *make_printable(char *text)
{
    const size_t length = strlen(text);

    for (size_t at = 0, size; at < length; at += size ? size : 1) {
        size = text_utf8_length(text + at, length - at);
        if (!size || (unsigned char)text[at] < ' ' || text[at] == 0x7f)
            text[at] = '?';
    }
    return text;
}

void topology_describe(struct topology *topology, struct fabric_device *device, const char *text,
                       size_t length)
{
    for (; length && *text == ' '; length--)
        text++;
    length = length < LONGEST_DESCRIPTION ? length : LONGEST_DESCRIPTION;
    while (length && text[length - 1] == ' ')
        length--;
    device->description = make_printable(pool_bytes(&topology->pool, text, length));
}

/* A subnet manager's host is often cabled to a spine, which does not make that a leaf. */
static bool is_leaf(const struct fabric_device *device)
{
    const struct fabric_device *fuller = NULL;
    bool has_several_fuller = false;

    FOR_EACH_LINK (port, device) {
        const struct fabric_device *neighbour = port->peer->device;

        if (neighbour->type == DEVICE_SWITCH && neighbour->hosts > device->hosts) {
            has_several_fuller = has_several_fuller || (fuller && fuller != neighbour);
            fuller = neighbour;
        }
    }
    return device->hosts && !has_several_fuller;
}

static void find_levels(struct device_list *switches)
{
    struct device_list queue = { 0 };

    FOR_EACH (device, switches) {
        (*device)->level = is_leaf(*device);
        if ((*device)->level)
            *APPEND(&queue) = *device;
    }
    for (size_t next = 0; next < queue.count; next++) {
        const struct fabric_device *device = queue.items[next];

        FOR_EACH_LINK (port, device) {
            if (port_is_on_switch(port->peer) && !port->peer->device->level) {
                port->peer->device->level = device->level + 1;
                *APPEND(&queue) = port->peer->device;
            }
        }
    }
    free(queue.items);
}

static int by_description(const void *a, const void *b)
{
    return strcmp((*(struct fabric_device *const *)a)->description,
                  (*(struct fabric_device *const *)b)->description);
}

static void name_with_guid(struct topology *topology, struct fabric_device *device)
{
    device->name = pool_printf(&topology->pool, "%s%s0x%016" PRIx64, device->description,
                               *device->description ? " " : "", device->guid);
}

void topology_finish(struct topology *topology)
{
    struct device_list switches = { 0 };

    FOR_EACH_DEVICE (device, topology) {
        device->name = device->description;
        if (!*device->name)
            name_with_guid(topology, device);
        if (device->type != DEVICE_SWITCH)
            continue;
        *APPEND(&switches) = device;
        device->hosts = 0;
        FOR_EACH_LINK (port, device)
            device->hosts += device_is_host(port->peer->device);
    }
    find_levels(&switches);
    if (switches.count)
        qsort(switches.items, switches.count, sizeof(struct fabric_device *), by_description);
    for (size_t i = 0; i < switches.count; i++)
        if ((i && by_description(&switches.items[i - 1], &switches.items[i]) == 0) ||
            (i + 1 < switches.count &&
             by_description(&switches.items[i], &switches.items[i + 1]) == 0))
            name_with_guid(topology, switches.items[i]);
    free(switches.items);
}

void topology_free(struct topology *topology)
{
    HASH_CLEAR(hh, topology->devices);
    HASH_CLEAR(hh, topology->ports_by_guid);
    pool_free(&topology->pool);
}

bool port_is_same(const struct fabric_port *one, const struct fabric_port *other)
{
    return one && other && one->device->guid == other->device->guid && one->number == other->number;
}

bool port_has_lid(const struct fabric_port *port)
{
    return port && port->lid && port->lid <= TOPOLOGY_LAST_LID;
}

bool port_is_on_switch(const struct fabric_port *port)
{
    return port && port->device->type == DEVICE_SWITCH;
}

bool port_is_internal(const struct fabric_port *port)
{
    return port_is_on_switch(port) && port_is_on_switch(port->peer) && port->device->system_guid &&
           port->device->system_guid == port->peer->device->system_guid;
}

bool port_is_first_end(const struct fabric_port *port)
{
    const struct fabric_device *near = port->device, *far = port->peer->device;

    if (port_is_on_switch(port) != port_is_on_switch(port->peer))
        return port_is_on_switch(port);
    if (near->level != far->level)
        return near->level < far->level;
    return near == far ? port->number <= port->peer->number : near->guid < far->guid;
}

bool device_is_host(const struct fabric_device *device)
{
    return device->type == DEVICE_ADAPTER && device->model != AGGREGATION_NODE_MODEL &&
           !text_ends_with(device->description, " Aggregation Node");
}

struct link_rate link_rate_parse(const char *text)
{
    char *rest;
    const unsigned long width = strtoul(text, &rest, 10);
    struct link_rate rate = { 0 };

    if (*rest++ != 'x' || width > WIDEST_LINK)
        return rate;
    rate.width = (unsigned)width;
    for (size_t i = 0; i < ARRAY_LENGTH(speeds); i++)
        if (text_starts_with(rest, speeds[i].name) &&
            strcspn(rest, TEXT_BLANKS) == strlen(speeds[i].name))
            rate.lane_speed = speeds[i].lane_speed;
    return rate;
}

const char *link_rate_text(struct link_rate rate, struct pool *pool)
{
    for (size_t i = 0; rate.width && i < ARRAY_LENGTH(speeds); i++)
        if (speeds[i].lane_speed == rate.lane_speed)
            return pool_printf(pool, "%ux%s", rate.width, speeds[i].name);
    return "an unknown rate";
}

uint64_t link_rate_total(struct link_rate rate)
{
    return (uint64_t)rate.width * rate.lane_speed;
}
