/* diags.c - parses what ibstat, sminfo and ibqueryerrors print. */
#include <string.h>

#include "common/text.h"
#include "engine/fabric/scan.h"
#include "engine/fabric/sweep.h"

static void read_port_line(struct local_port *port, const char *at)
{
    if (scan_text(&at, "Physical state:"))
        port->is_up = scan_text(&at, "LinkUp");
    else if (scan_text(&at, "Link layer:"))
        port->is_ethernet = scan_text(&at, "Ethernet");
    else if (scan_text(&at, "Port GUID:"))
        (void)scan_hex(&at, &port->guid);
}

void ibstat_parse(char *text, struct local_ports *ports)
{
    struct local_port *port = NULL;
    const char *adapter = NULL;

    while (text) {
        char *line = strsep(&text, "\n");
        const char *at = line;
        unsigned number;

        if (scan_text(&at, "CA '") || scan_text(&at, "Switch '")) {
            *strrchr(line, '\'') = '\0';
            adapter = at[-1] ? at : NULL;
            port = NULL;
        } else if (adapter && scan_text(&at, "Port") &&
                   scan_small(&at, TOPOLOGY_LAST_PORT, &number)) {
            port = APPEND(ports);
            *port = (struct local_port){ adapter, number };
        } else if (port) {
            read_port_line(port, line);
        }
    }
}

uint64_t sminfo_parse(const char *text)
{
    const char *at = strstr(text, "sm guid");
    uint64_t guid;

    return at && strstr(at, "SMINFO_MASTER") && scan_text(&at, "sm guid") && scan_hex(&at, &guid)
               ? guid
               : 0;
}

/* Returns a table by LID of the devices that did not answer, which the caller frees. */
static bool *find_unread(char *complaints)
{
    bool *is_unread = xcalloc(UINT16_MAX + 1, sizeof(*is_unread));

    while (complaints) {
        const char *line = strsep(&complaints, "\n"), *at = strrchr(line, ',');
        unsigned lid;

        if (at && strstr(line, " query failed on ") && scan_text(&at, ", Lid") &&
            scan_small(&at, UINT16_MAX, &lid))
            is_unread[lid] = true;
    }
    return is_unread;
}

/* ibqueryerrors lists only the counters that are not 0. */
static void start_from_zero(struct fabric *fabric, const bool *is_unread)
{
    FOR_EACH_DEVICE (device, &fabric->topology) {
        bool has_unread_port = false;

        FOR_EACH_LINK (port, device) {
            const struct fabric_port *addressed =
                port_is_on_switch(port) ? device_port(device, 0) : port;

            if (!port_has_lid(addressed) || is_unread[addressed->lid]) {
                has_unread_port = true;
            } else {
                port->counters = pool_alloc(&fabric->topology.pool, sizeof(*port->counters));
                port->counters->time = fabric->time;
            }
        }
        fabric->unread_devices += has_unread_port;
    }
}

/* Reads a line such as "GUID 0x1 port 3: [SymbolErrorCounter == 7] [VL15Dropped == 1]". */
static void read_counters(const struct topology *topology, const char *at)
{
    const struct fabric_port *port = NULL;
    unsigned number;
    uint64_t guid, value;

    if (scan_text(&at, "GUID") && scan_hex(&at, &guid) && scan_text(&at, "port") &&
        scan_small(&at, TOPOLOGY_LAST_PORT, &number) &&
        (port = topology_port_with_guid(topology, guid)))
        port = device_port(port->device, number);
    while (port && port->counters && (at = strchr(at, '['))) {
        at++;
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            if (scan_text(&at, counter_kinds[i].name) && scan_text(&at, "==") &&
                scan_decimal(&at, &value))
                port->counters->values[i] = value < INT64_MAX ? value : INT64_MAX;
    }
}

bool ibqueryerrors_parse(char *output, char *complaints, struct fabric *fabric)
{
    bool *is_unread;

    if (!output || !strstr(output, "\n## Summary:"))
        return false;
    is_unread = find_unread(complaints);
    start_from_zero(fabric, is_unread);
    free(is_unread);
    while (output)
        read_counters(&fabric->topology, strsep(&output, "\n"));
    return true;
}
