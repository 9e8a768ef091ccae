#include "engine/hosts/local_networks.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/cluster/cluster.h"

enum { MOST_VALUES = 6 };

/* Sets *subnet from an interface address. Returns false for an interface that is down, and for
 * loopback, link-local and single-host addresses, which define no network. */
static bool subnet_of(const struct ifaddrs *interface, struct subnet *subnet)
{
    const struct sockaddr *own = interface->ifa_addr;
    const unsigned char *bytes = subnet->address.bytes;
    struct address mask;

    if (!own || !interface->ifa_netmask ||
        (own->sa_family != AF_INET && own->sa_family != AF_INET6) ||
        !(interface->ifa_flags & IFF_UP) || interface->ifa_flags & IFF_LOOPBACK)
        return false;
    mask = address_from_socket(interface->ifa_netmask, NULL);
    *subnet = (struct subnet){ address_from_socket(own, NULL) };
    for (size_t i = 0; i < sizeof(mask.bytes); i++)
        subnet->prefix += (unsigned char)__builtin_popcount(mask.bytes[i]);
    if (own->sa_family == AF_INET ? bytes[0] == 169 && bytes[1] == 254
                                  : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80)
        return false;
    subnet->address = subnet_first(subnet);
    return subnet->prefix && subnet->prefix < 8 * address_size(&subnet->address);
}

/* Returns the IPv4 default gateway if it is in the subnet, and otherwise "<xcatmaster>". */
static const char *gateway_for(struct pool *pool, const struct subnet *subnet)
{
    const char *gateway = "<xcatmaster>";
    struct buffer routes = { 0 };
    struct strlist lines = { 0 };
    struct error no_routes;

    if (file_read("/proc/net/route", FILE_INPUT_LIMIT, &routes, &no_routes) == 0)
        strlist_split(&lines, routes.data, "\n");
    FOR_EACH (line, &lines) {
        const char *destination = strchrnul(*line, '\t');
        struct address address = { 4 };
        uint32_t raw;

        if (!text_starts_with(destination, "\t00000000\t"))
            continue;
        raw = (uint32_t)strtoul(destination + strlen("\t00000000\t"), NULL, 16);
        memcpy(address.bytes, &raw, sizeof(raw));
        if (subnet_contains(subnet, &address))
            gateway = pool_text(pool, address_text(&address).text);
    }
    strlist_free(&lines);
    buffer_free(&routes);
    return gateway;
}

static const char *mtu_of(struct pool *pool, const char *device)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = { 0 };
    bool known;

    memcpy(request.ifr_name, device, strnlen(device, sizeof(request.ifr_name) - 1));
    known = fd >= 0 && ioctl(fd, SIOCGIFMTU, &request) == 0;
    if (fd >= 0)
        close(fd);
    return known ? pool_printf(pool, "%d", request.ifr_mtu) : "";
}

static int define(struct definitions *definitions, const struct ifaddrs *interface,
                  const struct subnet *subnet, struct networks *known, struct error *err)
{
    struct pool *pool = &definitions->pool;
    struct address mask_bits = address_from_socket(interface->ifa_netmask, NULL);
    bool ipv4 = subnet->address.version == 4;
    const char *device = pool_bytes(pool, interface->ifa_name, strcspn(interface->ifa_name, ":"));
    const char *net =
        pool_text(pool, ipv4 ? address_text(&subnet->address).text : subnet_text(subnet).text);
    const char *mask = ipv4 ? pool_text(pool, address_text(&mask_bits).text) : strchrnul(net, '/');
    char *name = ipv4 ? pool_printf(pool, "%s-%s", net, mask) : pool_text(pool, net);
    const char *const values[MOST_VALUES][2] = {
        { "net", net },
        { "mask", mask },
        { "mgtifname", device },
        { "gateway", gateway_for(pool, subnet) },
        { "tftpserver", ipv4 ? "<xcatmaster>" : "" },
        { "mtu", mtu_of(pool, device) },
    };
    struct attr_assignments list = { pool_alloc(pool, MOST_VALUES * sizeof(*list.items)) };

    for (char *dot = name; ipv4 && (dot = strchr(dot, '.'));)
        *dot = '_';
    for (; list.count < MOST_VALUES; list.count++)
        if (attr_assignment_make(&list.items[list.count], TYPE_NETWORK, values[list.count][0],
                                 values[list.count][1], err) < 0)
            return error_prefix(err, "%s", device);
    *APPEND(definitions) = (struct definition){ TYPE_NETWORK, name, 0, list };
    networks_add(known, name, net, mask, NULL);
    return 0;
}

static const struct network *find_known(const struct networks *known, const struct subnet *subnet)
{
    FOR_EACH (network, known)
        if (!network->fault && subnet_equal(&network->subnet, subnet))
            return network;
    return NULL;
}

int local_networks_define(struct db *db, struct definitions *definitions, struct strlist *defined,
                          struct error *err)
{
    const struct rows *rows = db_rows(db, type_table(TYPE_NETWORK));
    struct networks known = { 0 };
    struct ifaddrs *interfaces;
    size_t stored;
    int result = 0;

    if (getifaddrs(&interfaces) < 0)
        return error_errno(err, "cannot list this host's interfaces");
    FOR_EACH (row, rows) /* includes disabled rows, which must not be redefined */
        networks_add(&known, row_name(*row), row_cell(*row, "net"), row_cell(*row, "mask"), NULL);
    stored = known.count;
    for (const struct ifaddrs *each = interfaces; result == 0 && each; each = each->ifa_next) {
        const struct network *network;
        struct subnet subnet;

        if (!subnet_of(each, &subnet))
            continue;
        network = find_known(&known, &subnet);
        if (!network)
            result = define(definitions, each, &subnet, &known, err);
        else if (defined && (size_t)(network - known.items) < stored)
            strlist_add_once(defined, network->name);
    }
    freeifaddrs(interfaces);
    networks_free(&known);
    return result;
}
