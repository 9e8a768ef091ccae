#include "postscripts/network/kernel/ports.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/network/kernel/verbs.h"
#include "postscripts/system/sysfs.h"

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

/* sysfs has a text such as "800 Gb/sec (4X XDR)". Old kernels name no speed for SDR. */
static void read_rate(struct port *port)
{
    char *text = sysfs_text(PORT "/rate", port->adapter, port->number);
    char *rest = text ? strchr(text, '(') : NULL;

    port->rate = text ? strtod(text, NULL) : 0;
    if (rest) {
        port->lanes = (unsigned)strtoul(rest + 1, &rest, 10);
        rest += strspn(rest, "X ");
        snprintf(port->speed, sizeof(port->speed), "%.*s", (int)strcspn(rest, ")"), rest);
    }
    free(text);
}

static bool ask_verbs(struct ibv_context *verbs, struct port *port)
{
    struct verbs_port answer;

    if (!verbs_read_port(verbs, port->number, &answer))
        return false;
    port->ethernet = answer.ethernet;
    port->state = state_of(answer.logical_state, answer.physical_state);
    port->rate = answer.rate;
    port->lanes = answer.lanes;
    port->lid = answer.lid;
    port->manager_lid = answer.manager_lid;
    port->prefix = answer.prefix;
    port->guid = answer.guid;
    if (answer.speed)
        snprintf(port->speed, sizeof(port->speed), "%s", answer.speed);
    else
        read_rate(port);
    return true;
}

static unsigned read_lid(const struct port *port, const char *file)
{
    long lid = sysfs_number(PORT "/%s", port->adapter, port->number, file);

    return lid > 0 ? (unsigned)lid : 0;
}

static void ask_sysfs(struct port *port)
{
    char *layer = sysfs_text(PORT "/link_layer", port->adapter, port->number);
    char *gid = sysfs_text(PORT "/gids/0", port->adapter, port->number);
    struct address parsed;
    struct error err;
    uint64_t halves[2];

    port->ethernet = text_equal(layer, "Ethernet");
    port->state = state_of(sysfs_number(PORT "/state", port->adapter, port->number),
                           sysfs_number(PORT "/phys_state", port->adapter, port->number));
    read_rate(port);
    port->lid = read_lid(port, "lid");
    port->manager_lid = read_lid(port, "sm_lid");
    if (!port->ethernet && gid && address_parse(gid, &parsed, &err) == 0) {
        memcpy(halves, parsed.bytes, sizeof(halves));
        port->prefix = be64toh(halves[0]);
        port->guid = be64toh(halves[1]);
    }
    free(layer);
    free(gid);
}

static void add_adapter(struct ports *ports, const char *name, unsigned card)
{
    struct ibv_context *verbs = verbs_open(name);
    char *kernel_name = adapter_kernel_name(name);

    for (unsigned number = 1; sysfs_exists(PORT, name, number); number++) {
        struct port port = { .number = number, .card = card };

        snprintf(port.adapter, sizeof(port.adapter), "%s", name);
        snprintf(port.kernel_name, sizeof(port.kernel_name), "%s", kernel_name ? kernel_name : "");
        if (!ask_verbs(verbs, &port))
            ask_sysfs(&port);
        if (!port.ethernet || adapter_can_switch_mode(name))
            *APPEND(ports) = port;
    }
    free(kernel_name);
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

void ports_read(struct ports *ports, const struct net_state *net)
{
    struct strlist places = { 0 };
    unsigned card = 0;

    ports_free(ports);
    list_in_hardware_order(&places);
    for (size_t i = 0; i < places.count; i++) {
        card += ports->count && !is_same_card(places.items[i - 1], places.items[i]);
        add_adapter(ports, basename(places.items[i]), card);
    }
    strlist_free(&places);
    FOR_EACH (link, &net->links)
        if (link->kind == LINK_IPOIB)
            find_port_of(ports, link);
    ports->ipoib_loaded = sysfs_exists("/sys/module/ib_ipoib");
}

void ports_free(struct ports *ports)
{
    free(ports->items);
    *ports = (struct ports){ 0 };
}

const struct port *ports_named(const struct ports *ports, const char *adapter, unsigned number)
{
    const struct port *renamed = NULL;

    FOR_EACH (port, ports) {
        if (port->number == number && text_equal(port->adapter, adapter))
            return port;
        if (port->number == number && text_equal(port->kernel_name, adapter))
            renamed = port;
    }
    return renamed;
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
