#include "postscripts/network/kernel/ports.h"

#include <endian.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/system/sysfs.h"

#define ADAPTERS "/sys/class/infiniband"
#define PORT ADAPTERS "/%s/ports/%u"

enum { PHYSICALLY_DISABLED = 3, KEY_BITS = 0x7fff };

static enum port_state state_of(long logical, long physical)
{
    if (logical >= IBV_PORT_ACTIVE)
        return PORT_ACTIVE;
    if (logical >= IBV_PORT_INIT)
        return PORT_NO_MANAGER;
    return physical == PHYSICALLY_DISABLED ? PORT_DISABLED : PORT_NO_CABLE;
}

/* Returns the rate in Gb/s, or 0 for a speed newer than those listed. The width and the speed are
 * each reported as a single bit. */
static double rate_of(const struct ibv_port_attr *attributes)
{
    static const double lanes[] = { 1, 4, 8, 12, 2 };
    static const double speeds[] = { 2.5, 5, 10, 10, 14, 25, 50, 100 };
    size_t width = (size_t)ffs(attributes->active_width),
           speed = (size_t)ffs(attributes->active_speed);

    return width && width <= ARRAY_LENGTH(lanes) && speed ? lanes[width - 1] * speeds[speed - 1]
                                                          : 0;
}

static bool ask_verbs(struct ibv_context *verbs, struct port *port)
{
    struct ibv_port_attr attributes;
    union ibv_gid gid;

    if (!verbs || ibv_query_port(verbs, (uint8_t)port->number, &attributes) != 0)
        return false;
    port->ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
    port->state = state_of(attributes.state, attributes.phys_state);
    port->rate = rate_of(&attributes);
    if (!port->ethernet && ibv_query_gid(verbs, (uint8_t)port->number, 0, &gid) == 0)
        port->guid = be64toh(gid.global.interface_id);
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

static struct ibv_context *open_adapter(struct ibv_device **devices, const char *name)
{
    for (; devices && *devices; devices++)
        if (text_equal(ibv_get_device_name(*devices), name))
            return ibv_open_device(*devices);
    return NULL;
}

static void close_adapter(struct ibv_context *verbs)
{
    if (verbs)
        (void)ibv_close_device(verbs); /* it was only read, so nothing can be lost */
}

static void add_adapter(struct ports *ports, const char *name, unsigned card,
                        struct ibv_device **devices)
{
    struct ibv_context *verbs = open_adapter(devices, name);

    for (unsigned number = 1; sysfs_exists(PORT, name, number); number++) {
        struct port *port = APPEND(ports);

        snprintf(port->adapter, sizeof(port->adapter), "%s", name);
        port->number = number;
        port->card = card;
        if (!ask_verbs(verbs, port))
            ask_sysfs(port);
    }
    close_adapter(verbs);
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
    struct ibv_device **devices;
    unsigned card = 0;

    ports_free(ports);
    list_in_hardware_order(&places);
    devices = places.count ? ibv_get_device_list(NULL) : NULL;
    for (size_t i = 0; i < places.count; i++) {
        card += i && !is_same_card(places.items[i - 1], places.items[i]);
        add_adapter(ports, basename(places.items[i]), card, devices);
    }
    if (devices)
        ibv_free_device_list(devices);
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
    __be16 key;

    if (!verbs)
        return sysfs_number(PORT "/pkeys/%d", port->adapter, port->number, index);
    return ibv_query_pkey(verbs, (uint8_t)port->number, index, &key) == 0 ? be16toh(key) : -1;
}

bool port_has_partition(const struct port *port, unsigned key)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *verbs = open_adapter(devices, port->adapter);
    long found = 0;

    for (int index = 0; found >= 0 && (!index || (found & KEY_BITS) != (key & KEY_BITS)); index++)
        found = partition_at(verbs, port, index);
    close_adapter(verbs);
    if (devices)
        ibv_free_device_list(devices);
    return found >= 0;
}
