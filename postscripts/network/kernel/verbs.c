#include "postscripts/network/kernel/verbs.h"

#include "common/alloc.h"
#include "common/text.h"

#ifdef HAVE_LIBIBVERBS

#include <endian.h>
#include <infiniband/verbs.h>
#include <strings.h>

struct ibv_context *verbs_open(const char *adapter)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *verbs = NULL;

    if (!devices)
        return NULL;
    for (struct ibv_device **device = devices; *device && !verbs; device++)
        if (text_equal(ibv_get_device_name(*device), adapter))
            verbs = ibv_open_device(*device);
    ibv_free_device_list(devices); /* An open device outlives the list. */
    return verbs;
}

void verbs_close(struct ibv_context *verbs)
{
    if (verbs)
        (void)ibv_close_device(verbs); /* it was only read, so nothing can be lost */
}

/* The width and the speed are each reported as a single bit. The kernel reports every faster speed
 * as NDR, so that and all above it are left to sysfs. */
static void read_rate(const struct ibv_port_attr *attributes, struct verbs_port *port)
{
    static const unsigned lanes[] = { 1, 4, 8, 12, 2 };
    static const struct {
        const char *name;
        double rate;
    } speeds[] = { { "SDR", 2.5 }, { "DDR", 5 },  { "QDR", 10 }, { "FDR10", 10 },
                   { "FDR", 14 },  { "EDR", 25 }, { "HDR", 50 } };
    size_t width = (size_t)ffs(attributes->active_width),
           speed = (size_t)ffs(attributes->active_speed);

    if (!width || width > ARRAY_LENGTH(lanes) || !speed || speed > ARRAY_LENGTH(speeds))
        return;
    port->lanes = lanes[width - 1];
    port->speed = speeds[speed - 1].name;
    port->rate = port->lanes * speeds[speed - 1].rate;
}

bool verbs_read_port(struct ibv_context *verbs, unsigned number, struct verbs_port *port)
{
    struct ibv_port_attr attributes;
    union ibv_gid gid;

    if (!verbs || ibv_query_port(verbs, (uint8_t)number, &attributes) != 0)
        return false;
    *port = (struct verbs_port){
        .ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET,
        .logical_state = attributes.state,
        .physical_state = attributes.phys_state,
        .lid = attributes.lid,
        .manager_lid = attributes.sm_lid,
    };
    read_rate(&attributes, port);
    if (!port->ethernet && ibv_query_gid(verbs, (uint8_t)number, 0, &gid) == 0) {
        port->prefix = be64toh(gid.global.subnet_prefix);
        port->guid = be64toh(gid.global.interface_id);
    }
    return true;
}

long verbs_partition_at(struct ibv_context *verbs, unsigned number, int index)
{
    __be16 key;

    return verbs && ibv_query_pkey(verbs, (uint8_t)number, index, &key) == 0 ? be16toh(key) : -1;
}

#else

struct ibv_context *verbs_open(const char *adapter)
{
    (void)adapter;
    return NULL;
}

void verbs_close(struct ibv_context *verbs)
{
    (void)verbs;
}

bool verbs_read_port(struct ibv_context *verbs, unsigned number, struct verbs_port *port)
{
    (void)verbs, (void)number, (void)port;
    return false;
}

long verbs_partition_at(struct ibv_context *verbs, unsigned number, int index)
{
    (void)verbs, (void)number, (void)index;
    return -1;
}

#endif
