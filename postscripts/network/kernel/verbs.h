/* verbs.h - asks libibverbs about the ports of an RDMA adapter.
 *
 * It reaches only the adapters whose provider is linked into this program, and none in a build
 * without libibverbs. The caller reads any other adapter through sysfs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ibv_context;

/* The states have the numbers of the InfiniBand specification, as they do in sysfs. */
struct verbs_port {
    bool ethernet;
    long logical_state, physical_state;
    double rate; /* Gb/s, or 0 if verbs cannot tell; "lanes" and "speed" are then unset too */
    unsigned lanes;
    const char *speed;
    unsigned lid, manager_lid;
    uint64_t prefix, guid;
};

/* Returns NULL if the adapter cannot be reached. The other functions accept NULL, and then fail. */
struct ibv_context *verbs_open(const char *adapter);
void verbs_close(struct ibv_context *verbs);

bool verbs_read_port(struct ibv_context *verbs, unsigned number, struct verbs_port *port);

/* Returns an entry of the port's P_Key table, or -1 past its end. */
long verbs_partition_at(struct ibv_context *verbs, unsigned number, int index);
