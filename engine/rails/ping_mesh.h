/* ping_mesh.h - chooses who pings whom within one network, and decides from the replies which
 * nodes are at fault. It does no I/O.
 *
 * Nodes that exchange full packets form islands, and the largest island is taken to be the healthy
 * network. So a bad node is blamed, and not each node that tried it. */
#pragma once

#include "common/address.h"
#include "common/failure.h"
#include "common/wire/railping.h"

struct ping_try {
    size_t peer;
    char reply; /* an enum ping_reply, or 0 while it has not been tried */
};

/* One address of one node. It owns "fault", but not the two names. */
struct ping_member {
    const char *node, *nic;
    struct address address;
    unsigned mtu;
    struct {
        struct ping_try *items;
        size_t count;
    } tries;
    char *fault; /* NULL while nothing is known against it */
    enum failure failure;
};

/* A zeroed struct is empty. */
struct ping_mesh {
    struct ping_member *items;
    size_t count;
};

/* Gives each member a few tries, near and far in the order of the list, or with "all" every
 * other member. */
void ping_mesh_plan(struct ping_mesh *mesh, bool all);

/* Gives each member outside the largest island tries within it, since all its peers may have been
 * bad ones. */
void ping_mesh_plan_again(struct ping_mesh *mesh);

/* Sets the fault of each member that has none yet and is not proven to work. */
void ping_mesh_blame(struct ping_mesh *mesh);

void ping_mesh_free(struct ping_mesh *mesh);
