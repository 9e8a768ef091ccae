#include "postscripts/network/kernel/ports.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/kernel/verbs.h"
#include "postscripts/system/sysfs.h"

#define ADAPTERS "/sys/class/infiniband"
#define PORT ADAPTERS "/%s/ports/%u"

enum {
    LOGICALLY_INITIALIZING = 2,
    LOGICALLY_ACTIVE = 4,
    PHYSICALLY_DISABLED = 3,
    KEY_BITS = 0x7fff
};

static enum port_state state_of(long logical, long physical)
{
    if (logical >= LOGICALLY_ACTIVE)
        return PORT_ACTIVE;
    if (logical >= LOGICALLY_INITIALIZING)
        return PORT_NO_MANAGER;
    return physical == PHYSICALLY_DISABLED ? PORT_DISABLED : PORT_NO_CABLE;
}

static bool ask_verbs(struct ibv_context *verbs, struct port *port)
{
    struct verbs_port answer;

    if (!verbs_read_port(verbs, port->number, &answer))
        return false;
    port->ethernet = answer.ethernet;
    port->state = state_of(answer.logical_state, answer.physical_state);
    port->rate = answer.rate;
    port->guid = answer.guid;
    return true;
}

static void ask_sysfs(struct port *port)
{
    char *layer = sysfs_text(PORT "/link_layer", port->adapter, port->number);
    char *rate = sysfs_text(PORT "/rate", port->adapter, port->number);
    char *gid = sysfs_text(PORT "/gids/0", port->adapter, port->number);
    struct address parsed;
    struct error err;

    port->ethernet = text_equal(layer, "Ethernet");
    port->state = state_of(sysfs_number(PORT "/state", port->adapter, port->number),
                           sysfs_number(PORT "/phys_state", port->adapter, port->number));
    port->rate = rate ? strtod(rate, NULL) : 0;
    if (!port->ethernet && gid && address_parse(gid, &parsed, &err) == 0) {
        memcpy(&port->guid, parsed.bytes + 8, sizeof(port->guid));
        port->guid = be64toh(port->guid);
    }
    free(layer);
    free(rate);
    free(gid);
}

static void add_adapter(struct ports *ports, const char *name, unsigned card)
{
    struct ibv_context *verbs = verbs_open(name);

    for (unsigned number = 1; sysfs_exists(PORT, name, number); number++) {
        struct port *port = APPEND(ports);

        snprintf(port->adapter, sizeof(port->adapter), "%s", name);
        port->number = number;
        port->card = card;
        if (!ask_verbs(verbs, port))
            ask_sysfs(port);
    }
    verbs_close(verbs);
}

/* Lists the targets of the adapters' symbolic links in sysfs. Each is the adapter's path on the
 * buses, so sorting them gives the hardware's order. */
static void list_in_hardware_order(struct strlist *places)
{
    struct strlist names = { 0 };

    sysfs_list(&names, ADAPTERS);
    FOR_EACH (name, &names) {
        char *place = sysfs_link_target(ADAPTERS "/%s", *name);

        strlist_add_owned(places, place ? place : xstrdup(*name));
    }
    strlist_sort(places);
    strlist_free(&names);
}

/* True if the two paths are functions of one PCI device, such as ".../0000:3b:00.0/infiniband/..."
 * and ".../0000:3b:00.1/infiniband/...". */
static bool is_same_card(const char *first, const char *second)
{
    const char *colon = strrchr(first, ':');

    return colon && strncmp(first, second, (size_t)(colon - first) + strlen(":00.")) == 0;
}

/* Records the link in its port. The port is found by its GUID, or through sysfs if somebody has
 * changed the link's hardware address. */
static void find_port_of(struct ports *ports, const struct link *link)
{
    long index;

    FOR_EACH (port, ports) {
        if (port->guid == link->guid) {
            port->interface = link->name;
            return;
        }
    }
    index = sysfs_number("/sys/class/net/%s/dev_port", link->name.text);
    FOR_EACH (port, ports)
        if (port->number == index + 1 &&
            sysfs_exists("/sys/class/net/%s/device/infiniband/%s", link->name.text, port->adapter))
            port->interface = link->name;
}

static bool bus_has_adapter(void)
{
    enum { INFINIBAND = 0x0207, FABRIC = 0x0208, SERIAL_INFINIBAND = 0x0c06, MELLANOX = 0x15b3 };
    struct strlist devices = { 0 };
    bool found = false;

    sysfs_list(&devices, "/sys/bus/pci/devices");
    FOR_EACH (device, &devices) {
        long class = sysfs_number("/sys/bus/pci/devices/%s/class", *device) / 256;

        found = found || class == INFINIBAND || class == FABRIC || class == SERIAL_INFINIBAND ||
                sysfs_number("/sys/bus/pci/devices/%s/vendor", *device) == MELLANOX;
    }
    strlist_free(&devices);
    return found;
}

void ports_read(struct ports *ports, const struct net_state *net)
{
    struct strlist places = { 0 };
    unsigned card = 0;

    ports_free(ports);
    list_in_hardware_order(&places);
    for (size_t i = 0; i < places.count; i++) {
        card += i && !is_same_card(places.items[i - 1], places.items[i]);
        add_adapter(ports, basename(places.items[i]), card);
    }
    strlist_free(&places);
    FOR_EACH (link, &net->links)
        if (link->kind == LINK_IPOIB)
            find_port_of(ports, link);
    ports->ipoib_loaded = sysfs_exists("/sys/module/ib_ipoib");
    ports->undriven_adapter = !ports->count && bus_has_adapter();
}

void ports_free(struct ports *ports)
{
    free(ports->items);
    *ports = (struct ports){ 0 };
}

const struct port *ports_under(const struct ports *ports, const struct link *link)
{
    struct ifname name = link->kind == LINK_PARTITION ? link->parent : link->name;

    FOR_EACH (port, ports)
        if (ifname_is_set(name) && ifname_equal(port->interface, name))
            return port;
    return NULL;
}

/* Returns an entry of the port's P_Key table, or -1 past its end. */
static long partition_at(struct ibv_context *verbs, const struct port *port, int index)
{
    return verbs ? verbs_partition_at(verbs, port->number, index)
                 : sysfs_number(PORT "/pkeys/%d", port->adapter, port->number, index);
}

bool port_has_partition(const struct port *port, unsigned key)
{
    struct ibv_context *verbs = verbs_open(port->adapter);
    long found = 0;

    for (int index = 0; found >= 0 && (!index || (found & KEY_BITS) != (key & KEY_BITS)); index++)
        found = partition_at(verbs, port, index);
    verbs_close(verbs);
    return found >= 0;
}
