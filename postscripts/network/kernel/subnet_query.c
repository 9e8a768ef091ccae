/* The layouts are those of the InfiniBand specification, volume 1, chapters 13 to 15. The kernel
 * matches answers to requests and retries, so libibumad would only wrap these few system calls. */
#include "postscripts/network/kernel/subnet_query.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/system/sysfs.h"

#define MAD_DEVICES "/sys/class/infiniband_mad"
#define GSI_QKEY 0x80010000U
#define ADMINISTRATOR_GUID 0x0200000000000002U /* the same on every fabric */

enum { CLASS_ADMINISTRATION = 0x03, CLASS_DIRECTED_ROUTE = 0x81, METHOD_GET = 1 };
enum { ATTRIBUTE_NODE_INFO = 0x11, ATTRIBUTE_PATH_RECORD = 0x35 };
enum { BY_DGID = 1 << 2, BY_SGID = 1 << 3, BY_DLID = 1 << 4, BY_COUNT = 1 << 12 };
enum { STATUS_NO_RECORDS = 0x0300, STATUS_INVALID_GID = 0x0500, STATUS_BITS = 0x7fff };
enum { PERMISSIVE_LID = 0xffff, DEFAULT_PARTITION = 0x7fff, FULL_MEMBER = 0x8000, NODE_SWITCH = 2 };
enum { PATIENCE_SECONDS = 4 };
enum { ADMINISTRATOR_MILLISECONDS = 700, SWITCH_MILLISECONDS = 100, RETRIES = 2 };

struct mad_header {
    uint8_t base_version, class, class_version, method;
    uint16_t status;
    uint8_t hop_pointer, hop_count;
    uint32_t kernels_id, id;
    uint16_t attribute, reserved;
    uint32_t modifier;
};

struct path_query {
    uint8_t rmpp_and_key[24];
    uint64_t components, service;
    uint64_t to_prefix, to_guid, from_prefix, from_guid;
    uint16_t to_lid, from_lid;
    uint8_t flow_and_class[5], path_count;
};

struct node_info_query {
    uint64_t key;
    uint16_t from_lid, to_lid;
    uint8_t reserved[28];
    uint8_t versions[2], node_type, ports;
    uint8_t system_guid[8], node_guid[8], port_guid[8], ids[8], entry_port, rest[27];
    uint8_t route[64], return_route[64];
};

struct mad_packet {
    struct ib_user_mad_hdr envelope;
    struct mad_header header;
    union {
        struct path_query path;
        struct node_info_query node;
    };
};

_Static_assert(sizeof(struct mad_packet) == sizeof(struct ib_user_mad_hdr) + 256,
               "a management datagram has 256 bytes");

static char *find_device(const struct port *port)
{
    struct strlist names = { 0 };
    char *path = NULL;

    sysfs_list(&names, MAD_DEVICES);
    FOR_EACH (name, &names) {
        char *adapter = !path && text_starts_with(*name, "umad") &&
                                sysfs_number(MAD_DEVICES "/%s/port", *name) == port->number
                            ? sysfs_text(MAD_DEVICES "/%s/ibdev", *name)
                            : NULL;

        if (text_equal(adapter, port->adapter))
            path = xasprintf("/dev/infiniband/%s", *name);
        free(adapter);
    }
    strlist_free(&names);
    return path;
}

/* The administrator listens in the default partition, which is nearly always the first. */
static void find_default_partition(struct subnet_query *query)
{
    long key = 0;

    for (unsigned index = 0; key >= 0; index++) {
        key = sysfs_number(ADAPTERS "/%s/ports/%u/pkeys/%u", query->port->adapter,
                           query->port->number, index);
        if (key >= 0 && (key & DEFAULT_PARTITION) == DEFAULT_PARTITION) {
            query->pkey_index = index;
            query->is_limited = !(key & FULL_MEMBER);
            return;
        }
    }
}

/* An agent that asks for no methods receives only the answers to its own requests. */
static bool register_agent(int fd, uint8_t class, uint32_t *agent)
{
    struct ib_user_mad_reg_req request = {
        .qpn = class == CLASS_ADMINISTRATION,
        .mgmt_class = class,
        .mgmt_class_version = class == CLASS_ADMINISTRATION ? 2 : 1,
    };
    bool registered = ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &request) == 0;

    *agent = request.id;
    return registered;
}

int subnet_query_open(struct subnet_query *query, const struct port *port, struct error *err)
{
    long level = sysfs_number(ADAPTERS "/%s/ports/%u/sm_sl", port->adapter, port->number);
    char *path = find_device(port);
    int result = 0;

    *query = (struct subnet_query){ .port = port,
                                    .fd = -1,
                                    .service_level = level > 0 ? (unsigned)level : 0 };
    if (!path)
        return error_set(err, ERR_NOT_FOUND, "the module ib_umad is not loaded");
    query->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (query->fd < 0 || ioctl(query->fd, IB_USER_MAD_ENABLE_PKEY, NULL) < 0 ||
        !register_agent(query->fd, CLASS_ADMINISTRATION, &query->administrator_agent))
        result = error_errno(err, "cannot use %s", path);
    query->patience = result < 0 ? 0 : PATIENCE_SECONDS;
    find_default_partition(query);
    free(path);
    return result;
}

void subnet_query_close(struct subnet_query *query)
{
    if (query->fd >= 0)
        close(query->fd);
    query->fd = -1;
}

/* The kernel refuses a virtual function's request to the administrator unless it has a global route
 * header. Only that refusal tells so without the adapter's verbs provider. */
static bool send_request(struct subnet_query *query, struct mad_packet *packet)
{
    const uint64_t gid[] = { htobe64(query->port->prefix), htobe64(ADMINISTRATOR_GUID) };

    if (!query->needs_global_route) {
        ssize_t length = write(query->fd, packet, sizeof(*packet));

        if (length >= 0 || errno != EINVAL || packet->header.class != CLASS_ADMINISTRATION)
            return length == sizeof(*packet);
        query->needs_global_route = true;
    }
    packet->envelope.grh_present = packet->header.class == CLASS_ADMINISTRATION;
    memcpy(packet->envelope.gid, gid, sizeof(gid));
    return write(query->fd, packet, sizeof(*packet)) == sizeof(*packet);
}

/* Replaces the request with its answer, and returns the answer's status, or -1 if none came. */
static int exchange(struct subnet_query *query, struct mad_packet *packet, unsigned milliseconds)
{
    double deadline = clock_now() + 1 + (RETRIES + 1) * milliseconds / 1000.0;
    uint32_t id = htobe32(++query->serial);

    packet->envelope.timeout_ms = milliseconds;
    packet->envelope.retries = RETRIES;
    packet->envelope.length = sizeof(*packet) - sizeof(packet->envelope);
    packet->header.base_version = 1;
    packet->header.method = METHOD_GET;
    packet->header.id = id;
    if (!send_request(query, packet))
        return -1;
    while (clock_now() < deadline) {
        struct pollfd ready = { query->fd, POLLIN, 0 };
        ssize_t length;

        if (poll(&ready, 1, clock_milliseconds_until(deadline)) <= 0)
            continue;
        length = read(query->fd, packet, sizeof(*packet));
        if (length < 0 && errno != EAGAIN && errno != EINTR)
            break;
        if (length > 0 && packet->header.id == id)
            return packet->envelope.status ? -1 : be16toh(packet->header.status) & STATUS_BITS;
    }
    return -1;
}

/* Asks for a path to the GUID, or to the manager if *guid is 0, and then sets *guid. */
static enum fabric_presence ask_for_path(struct subnet_query *query, uint64_t *guid)
{
    const struct port *port = query->port;
    struct mad_packet packet;
    double began = clock_now();
    int status;

    if (query->patience <= 0)
        return PRESENCE_UNKNOWN;
    memset(&packet, 0, sizeof(packet));
    packet.envelope = (struct ib_user_mad_hdr){ .id = query->administrator_agent,
                                                .qpn = htobe32(1),
                                                .qkey = htobe32(GSI_QKEY),
                                                .lid = htobe16((uint16_t)port->manager_lid),
                                                .sl = (uint8_t)query->service_level,
                                                .pkey_index = (uint16_t)query->pkey_index };
    packet.header = (struct mad_header){ .class = CLASS_ADMINISTRATION,
                                         .class_version = 2,
                                         .attribute = htobe16(ATTRIBUTE_PATH_RECORD) };
    packet.path.components = htobe64(BY_SGID | BY_COUNT | (*guid ? BY_DGID : BY_DLID));
    packet.path.from_prefix = packet.path.to_prefix = htobe64(port->prefix);
    packet.path.from_guid = htobe64(port->guid);
    packet.path.to_guid = htobe64(*guid);
    packet.path.to_lid = *guid ? 0 : packet.envelope.lid;
    packet.path.path_count = 1;
    status = exchange(query, &packet, ADMINISTRATOR_MILLISECONDS);
    query->patience -= clock_now() - began;
    switch (status) {
    case 0:
        *guid = be64toh(packet.path.to_guid);
        return PRESENCE_YES;
    case STATUS_INVALID_GID:
    case STATUS_NO_RECORDS:
        return PRESENCE_NO;
    default:
        query->patience = 0;
        return PRESENCE_UNKNOWN;
    }
}

static bool is_omni_path(const struct port *port)
{
    return text_starts_with(port->adapter, "hfi1") || text_starts_with(port->kernel_name, "hfi1");
}

/* A virtual function may not ask, a switch with a management key may not answer, and Omni-Path has
 * other formats. */
static void ask_switch(struct subnet_query *query)
{
    struct mad_packet packet;
    uint32_t agent;

    if (query->fd < 0 || is_omni_path(query->port) ||
        !register_agent(query->fd, CLASS_DIRECTED_ROUTE, &agent))
        return;
    memset(&packet, 0, sizeof(packet));
    packet.envelope = (struct ib_user_mad_hdr){ .id = agent, .lid = PERMISSIVE_LID };
    packet.header = (struct mad_header){ .class = CLASS_DIRECTED_ROUTE,
                                         .class_version = 1,
                                         .hop_count = 1,
                                         .attribute = htobe16(ATTRIBUTE_NODE_INFO) };
    packet.node.from_lid = packet.node.to_lid = PERMISSIVE_LID;
    packet.node.route[1] = (uint8_t)query->port->number;
    if (exchange(query, &packet, SWITCH_MILLISECONDS) != 0 || packet.node.node_type != NODE_SWITCH)
        return;
    memcpy(&query->leaf, packet.node.port_guid, sizeof(query->leaf));
    query->leaf = be64toh(query->leaf);
    query->leaf_port = packet.node.entry_port;
}

uint64_t subnet_query_manager(struct subnet_query *query)
{
    if (!query->has_asked_manager)
        (void)ask_for_path(query, &query->manager);
    query->has_asked_manager = true;
    return query->manager;
}

uint64_t subnet_query_switch(struct subnet_query *query, unsigned *leaf_port)
{
    if (!query->has_asked_switch)
        ask_switch(query);
    query->has_asked_switch = true;
    *leaf_port = query->leaf_port;
    return query->leaf;
}

/* A limited member always has a path to the manager. If that runs on the port's own switch, the
 * path to it does not show that other switches would have one. */
enum fabric_presence subnet_query_presence(struct subnet_query *query, uint64_t guid)
{
    enum fabric_presence presence = ask_for_path(query, &guid);

    return presence == PRESENCE_NO && query->is_limited && query->leaf &&
                   query->leaf == query->manager
               ? PRESENCE_HIDDEN
               : presence;
}
