/* ibnetdiscover.c - parses the topology that ibnetdiscover prints.
 *
 * A device's section is some KEY=VALUE lines, a line that names the device, and a line for each
 * port that has a cable. Every cable is therefore listed from both ends, which shows whether a
 * file is complete. Other lines are skipped, such as a chassis's heading or the shell's prompt. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "common/text.h"
#include "engine/fabric/scan.h"
#include "engine/fabric/sweep.h"

/* A subnet has fewer LIDs than this. */
enum { MOST_DEVICES = 100000, MOST_FABRICS = 64 };

struct dump_reader {
    struct fabrics *fabrics;
    const char *source;
    unsigned line;

    struct fabric fabric;
    struct fabric_device *device; /* The port lines that follow are its own. */
    uint64_t origin_guid, model, system_guid, switch_port_guid;
    struct {
        const char **items;
        size_t count;
    } unanswered_routes;
};

/* Takes a name such as "S-0002c90200400000", in its quotes. */
static struct fabric_device *take_device(struct topology *topology, const char **at)
{
    static const char *const starts[] = {
        [DEVICE_ADAPTER] = "\"H-", [DEVICE_SWITCH] = "\"S-", [DEVICE_ROUTER] = "\"R-"
    };
    uint64_t guid;

    for (size_t type = 0; type < ARRAY_LENGTH(starts); type++)
        if (scan_text(at, starts[type]))
            return scan_hex(at, &guid) && scan_text(at, "\"")
                       ? topology_add_device(topology, guid, (enum fabric_device_type)type)
                       : NULL;
    return NULL;
}

/* Takes "[NUMBER]", and any "[ext NUMBER]" and "(GUID)" that follow it. */
static struct fabric_port *take_port(struct topology *topology, struct fabric_device *device,
                                     const char **at)
{
    struct fabric_port *port;
    unsigned number;
    uint64_t guid = 0;

    if (!device || !scan_text(at, "[") || !scan_small(at, TOPOLOGY_LAST_PORT, &number) || !number ||
        !scan_text(at, "]"))
        return NULL;
    port = topology_add_port(topology, device, number);
    if (scan_text(at, "[ext") &&
        !(scan_small(at, UINT16_MAX, &port->external) && scan_text(at, "]")))
        return NULL;
    if (scan_text(at, "(") && !(scan_hex(at, &guid) && scan_text(at, ")")))
        return NULL;
    if (device->type != DEVICE_SWITCH)
        topology_set_port_guid(topology, port, guid);
    return port;
}

static int malformed(const struct dump_reader *reader, const char *what, struct error *err)
{
    return error_set(err, ERR_INPUT, "%s:%u: this is not how ibnetdiscover lists %s",
                     reader->source, reader->line, what);
}

/* A description may itself contain quotes, so it ends at the last one of the line. */
static int read_device(struct dump_reader *reader, const char *at, struct error *err)
{
    struct topology *topology = &reader->fabric.topology;
    struct fabric_device *device = NULL;
    unsigned port_count;
    const char *end;

    if (scan_small(&at, TOPOLOGY_LAST_PORT, &port_count))
        device = take_device(topology, &at);
    if (!device || !scan_text(&at, "#") || !scan_text(&at, "\"") || !(end = strrchr(at, '"')))
        return malformed(reader, "a device", err);
    topology_describe(topology, device, at, (size_t)(end - at));
    device->system_guid = reader->system_guid;
    device->port_count = port_count;
    device->model = (unsigned)(reader->model & UINT16_MAX);
    if (device->type == DEVICE_SWITCH) {
        struct fabric_port *own = topology_add_port(topology, device, 0);

        topology_set_port_guid(topology, own,
                               reader->switch_port_guid ? reader->switch_port_guid : device->guid);
        at = strstr(end, " lid ");
        if (at && scan_text(&at, "lid"))
            (void)scan_small(&at, UINT16_MAX, &own->lid);
    }
    reader->device = device;
    reader->model = reader->system_guid = reader->switch_port_guid = 0;
    return 0;
}

static int read_link(struct dump_reader *reader, const char *at, struct error *err)
{
    struct topology *topology = &reader->fabric.topology;
    struct fabric_port *port = take_port(topology, reader->device, &at);
    struct fabric_port *peer = port ? take_port(topology, take_device(topology, &at), &at) : NULL;
    unsigned peer_lid;

    if (!peer || !scan_text(&at, "#"))
        return malformed(reader, "a cable", err);
    if (port->peer && port->peer != peer)
        return error_set(err, ERR_INPUT,
                         "%s:%u: port %u of 0x%016" PRIx64 " has two cables; either two devices "
                         "have that GUID, or the file mixes two sweeps",
                         reader->source, reader->line, port->number, port->device->guid);
    port->peer = peer;
    if (scan_text(&at, "lid"))
        (void)scan_small(&at, UINT16_MAX, &port->lid);
    at = strrchr(at, '"');
    if (!at || !scan_text(&at, "\"") || !scan_text(&at, "lid") ||
        !scan_small(&at, UINT16_MAX, &peer_lid))
        return malformed(reader, "a cable", err);
    port->rate = link_rate_parse(at);
    return 0;
}

/* Follows a directed route, such as "0,1,4,2", for as long as the fabric is known. */
static void mark_silence(struct fabric *fabric, const char *route)
{
    struct fabric_device *device = fabric->origin ? fabric->origin->device : NULL;
    unsigned number;

    if (!scan_text(&route, "0"))
        return;
    while (device && scan_text(&route, ",") && scan_small(&route, TOPOLOGY_LAST_PORT, &number)) {
        struct fabric_port *port = topology_add_port(&fabric->topology, device, number);

        port->is_silent = port->is_silent || !port->peer || *route != ',';
        device = port->peer ? port->peer->device : NULL;
    }
}

static int check_complete(const struct dump_reader *reader, struct error *err)
{
    FOR_EACH_DEVICE (device, &reader->fabric.topology)
        FOR_EACH_LINK (port, device)
            if (port->peer->peer != port)
                return error_set(err, ERR_INPUT,
                                 "%s: the cable at port %u of \"%s\" is listed from only one end; "
                                 "the output of ibnetdiscover is cut short or was edited",
                                 reader->source, port->number, device->description);
    return 0;
}

static int check_new(const struct dump_reader *reader, struct error *err)
{
    if (reader->fabrics->count >= MOST_FABRICS)
        return error_set(err, ERR_LIMIT, "%s: there are more than %d fabrics", reader->source,
                         MOST_FABRICS);
    FOR_EACH (other, reader->fabrics)
        for (const struct fabric_port *port = reader->fabric.topology.ports_by_guid; port;
             port = port->hh.next)
            if (topology_port_with_guid(&other->topology, port->guid))
                return error_set(
                    err, ERR_INPUT,
                    "%s and %s both show the GUID 0x%016" PRIx64 " (\"%s\"); give each "
                    "fabric once, or correct the GUID if two devices have it",
                    other->source, reader->source, port->guid, port->device->description);
    return 0;
}

static int end_dump(struct dump_reader *reader, struct error *err)
{
    struct fabric *fabric = &reader->fabric;

    if (check_complete(reader, err) < 0 || check_new(reader, err) < 0)
        return -1;
    fabric->source = make_printable(pool_text(&fabric->topology.pool, reader->source));
    fabric->origin = topology_port_with_guid(&fabric->topology, reader->origin_guid);
    FOR_EACH (route, &reader->unanswered_routes)
        mark_silence(fabric, *route);
    fabric->lacks_manager = true;
    FOR_EACH_DEVICE (device, &fabric->topology)
        for (unsigned number = 0; number < device->slots; number++)
            fabric->lacks_manager = fabric->lacks_manager && !port_has_lid(device->ports[number]);
    topology_finish(&fabric->topology);
    *APPEND(reader->fabrics) = *fabric;
    free(reader->unanswered_routes.items);
    *reader = (struct dump_reader){ reader->fabrics, reader->source, reader->line };
    return 0;
}

static void read_time(struct dump_reader *reader, const char *at)
{
    struct tm parts = { .tm_isdst = -1 };

    if (strptime(at, " %a %b %d %H:%M:%S %Y", &parts))
        reader->fabric.time = mktime(&parts);
}

/* Returns the route in a complaint that a question went unanswered, or NULL. The attributes from
 * 0xff00 on are the vendors' own, which other devices do not answer. */
static const char *unanswered_route(const char *line)
{
    const char *at = strstr(line, "; umad (DR path ");

    if (!at || !(at = strstr(at, "; dlid ")) || !(at = strchr(at + 1, ';')))
        return NULL;
    return strstr(at, " Attr 0xff") ? NULL : at + 1;
}

static bool take_device_word(const char **at)
{
    static const char *const words[] = { "Switch", "Ca", "Rt" };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        const char *after = *at;

        if (scan_text(&after, words[i]) && (*after == ' ' || *after == '\t')) {
            *at = after;
            return true;
        }
    }
    return false;
}

static int read_line(struct dump_reader *reader, const char *line, struct error *err)
{
    const char *at = line, *route;
    uint64_t ignored;

    if (scan_text(&at, "[") && scan_decimal(&at, &ignored) && *at == ']')
        return read_link(reader, line, err);
    at = line;
    if (take_device_word(&at))
        return read_device(reader, at, err);
    if (scan_text(&at, "devid=")) {
        (void)scan_hex(&at, &reader->model);
    } else if (scan_text(&at, "sysimgguid=")) {
        (void)scan_hex(&at, &reader->system_guid);
    } else if (scan_text(&at, "switchguid=")) {
        (void)(scan_hex(&at, &ignored) && scan_text(&at, "(") &&
               scan_hex(&at, &reader->switch_port_guid));
    } else if (scan_text(&at, "# Initiated from node")) {
        (void)(scan_hex(&at, &ignored) && scan_text(&at, "port") &&
               scan_hex(&at, &reader->origin_guid));
    } else if ((route = unanswered_route(line)) ||
               scan_text(&at, "# Topology file: generated on")) {
        /* Both come before the devices, so after a device they begin the next dump. */
        if (reader->device && end_dump(reader, err) < 0)
            return -1;
        if (route)
            *APPEND(&reader->unanswered_routes) = route;
        else
            read_time(reader, at);
    }
    return 0;
}

/* Complaints at the very end were saved after the dump that they belong to. */
static int end_text(struct dump_reader *reader, bool has_dump, struct error *err)
{
    if (reader->device)
        return end_dump(reader, err);
    if (!has_dump || reader->fabric.time || !reader->unanswered_routes.count)
        return error_set(err, ERR_INPUT,
                         "%s: it lists no device; give what ibnetdiscover prints without -p, -l or "
                         "--cache",
                         reader->source);
    FOR_EACH (route, &reader->unanswered_routes)
        mark_silence(&reader->fabrics->items[reader->fabrics->count - 1], *route);
    return 0;
}

int ibnetdiscover_parse(char *text, const char *source, struct fabrics *fabrics, struct error *err)
{
    const size_t earlier = fabrics->count;
    struct dump_reader reader = { fabrics, source };
    int result = 0;

    while (result == 0 && text) {
        reader.line++;
        result = read_line(&reader, strsep(&text, "\n"), err);
        if (result == 0 && HASH_COUNT(reader.fabric.topology.devices) > MOST_DEVICES)
            result = error_set(err, ERR_LIMIT, "%s: a fabric has more than %d devices", source,
                               MOST_DEVICES);
    }
    if (result == 0)
        result = end_text(&reader, fabrics->count > earlier, err);
    topology_free(&reader.fabric.topology);
    free(reader.unanswered_routes.items);
    return result;
}
