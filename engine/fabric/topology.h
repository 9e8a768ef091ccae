/* topology.h - the devices of an InfiniBand fabric and the cables between their ports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/hash.h"
#include "common/pool.h"

enum { TOPOLOGY_LAST_PORT = 255, TOPOLOGY_LAST_LID = 0xbfff };

enum fabric_device_type { DEVICE_ADAPTER, DEVICE_SWITCH, DEVICE_ROUTER };

/* Either member is 0 if it is unknown. */
struct link_rate {
    unsigned width;
    unsigned lane_speed; /* This is the data rate of one lane, in Mb/s. */
};

/* The stored cabling lists counts in this order, so add new ones at the end. */
enum { COUNTER_COUNT = 12 };
extern const struct counter_kind {
    const char *name;
    uint64_t largest; /* The counter stops at this value, unless the port has wider counters. */
    bool is_physical; /* It counts faults of the cable or its ports, and not of the traffic. */
} counter_kinds[COUNTER_COUNT];

struct port_counters {
    int64_t time;
    uint64_t values[COUNTER_COUNT];
};

struct fabric_port {
    struct fabric_device *device;
    unsigned number;
    unsigned external;        /* This is its number on the front of a chassis, or 0. */
    uint64_t guid;            /* Of a switch's ports, only port 0 has one. */
    unsigned lid;             /* This is 0 for a switch's other ports, too. */
    struct fabric_port *peer; /* or NULL */
    struct link_rate rate;
    struct port_counters *counters; /* NULL if they were not read */
    bool is_silent;                 /* Its link is up, but the other end did not answer. */
    bool is_accepted;               /* The administrator has said that this rate is right. */

    /* The survey fills these in for an adapter's port that belongs to a defined node. */
    struct rail_node *node;
    struct node_rail *rail; /* NULL if the node has no rail on this port */

    /* These matter only in the stored cabling. */
    const char *owner; /* This is "NODE NIC" for a rail, "NODE" for another port, or NULL. */
    bool is_given_up;  /* The administrator has accepted that its cable is gone. */
    UT_hash_handle hh;
};

struct fabric_device {
    uint64_t guid;
    enum fabric_device_type type;
    const char *description; /* This is printable UTF-8, but anyone may have chosen it. */
    const char *name;        /* See topology_finish(). */
    unsigned model, port_count;
    uint64_t system_guid;       /* The switch chips of one chassis share this. It may be 0. */
    struct fabric_port **ports; /* These are by number, and may be NULL. */
    unsigned slots;
    unsigned hosts; /* This many adapters of hosts are cabled to it. */
    unsigned level; /* A leaf has 1, and a switch that is N cables from a leaf has N + 1. */

    /* These matter only in the stored cabling, except that a survey sets "accepted_uplinks". */
    uint64_t fabric_id;
    int64_t last_seen;
    unsigned accepted_uplinks;
    bool is_replaced;
    unsigned stored_number;
    UT_hash_handle hh;
};

struct device_list {
    struct fabric_device **items;
    size_t count;
};

/* A zeroed struct is an empty topology. The devices stay in the order in which they were added. */
struct topology {
    struct fabric_device *devices;
    struct fabric_port *ports_by_guid;
    struct pool pool;
};

#define FOR_EACH_DEVICE(device, topology)                                                          \
    for (struct fabric_device * (device) = (topology)->devices; (device);                          \
         (device) = (device)->hh.next)

/* Loops over those ports of a device that have a cable. */
#define FOR_EACH_LINK(port, device)                                                                \
    for (struct fabric_port * (port) = device_next_link(device, 0); (port);                        \
         (port) = device_next_link(device, (port)->number))

struct fabric_port *device_next_link(const struct fabric_device *device, unsigned after);

/* These return NULL if there is none. "device" may be NULL. */
struct fabric_device *topology_device(const struct topology *topology, uint64_t guid);
struct fabric_port *device_port(const struct fabric_device *device, unsigned number);
struct fabric_port *topology_port_with_guid(const struct topology *topology, uint64_t guid);

/* Returns this topology's counterpart of a port of another, or NULL. */
struct fabric_port *topology_same_port(const struct topology *topology,
                                       const struct fabric_port *port);

/* These return the device or port, which they add if it is new. */
struct fabric_device *topology_add_device(struct topology *topology, uint64_t guid,
                                          enum fabric_device_type type) NEVER_NULL;
struct fabric_port *topology_add_port(struct topology *topology, struct fabric_device *device,
                                      unsigned number) NEVER_NULL;

void topology_set_port_guid(struct topology *topology, struct fabric_port *port, uint64_t guid);
void topology_describe(struct topology *topology, struct fabric_device *device, const char *text,
                       size_t length);

/* Puts "?" in place of each control character and each byte that is not UTF-8. Returns the text. */
char *make_printable(char *text);

/* Counts each switch's hosts, finds its level, and names every device. The name is the
 * description, with the GUID added for a switch whose description is not unique. */
void topology_finish(struct topology *topology);
void topology_free(struct topology *topology);

/* Returns true for two ports, of any topologies, that are the same port of the same device. */
bool port_is_same(const struct fabric_port *one, const struct fabric_port *other);
bool port_has_lid(const struct fabric_port *port);
bool port_is_on_switch(const struct fabric_port *port);

/* Returns true for a link between two switch chips of one chassis. */
bool port_is_internal(const struct fabric_port *port);

/* Returns true for exactly one end of each cable: that of a switch, if it has one. */
bool port_is_first_end(const struct fabric_port *port);

/* Returns false for a switch, a router, and the aggregation node inside a switch. */
bool device_is_host(const struct fabric_device *device);

/* Parses a rate such as "4xHDR". The parts that are not known become 0. */
struct link_rate link_rate_parse(const char *text);
const char *link_rate_text(struct link_rate rate, struct pool *pool);

/* Returns the data rate in Mb/s, or 0 if it is unknown. */
uint64_t link_rate_total(struct link_rate rate);
