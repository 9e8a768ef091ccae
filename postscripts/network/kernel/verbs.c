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

/* The width and the speed are each reported as a single bit. */
static double rate_of(const struct ibv_port_attr *attributes)
{
    static const double lanes[] = { 1, 4, 8, 12, 2 };
    static const double speeds[] = { 2.5, 5, 10, 10, 14, 25, 50, 100 };
    size_t width = (size_t)ffs(attributes->active_width),
           speed = (size_t)ffs(attributes->active_speed);

    return width && width <= ARRAY_LENGTH(lanes) && speed ? lanes[width - 1] * speeds[speed - 1]
                                                          : 0;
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
        .rate = rate_of(&attributes),
    };
    if (!port->ethernet && ibv_query_gid(verbs, (uint8_t)number, 0, &gid) == 0)
        port->guid = be64toh(gid.global.interface_id);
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
