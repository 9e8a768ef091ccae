/* ping_test.h - has the nodes ping each other through their NICs, for ppping. */
#pragma once

#include "common/hash.h"
#include "common/nic/nic.h"
#include "engine/job/job_builder.h"
#include "engine/rails/ping_mesh.h"

/* The addresses that should reach each other: those of a subnet, or of one NIC's name in it on the
 * nodes that have several NICs there. */
struct ping_network {
    char *key, *name;
    struct ping_mesh mesh;
    UT_hash_handle hh;
};

/* The caller sets the first three members of a zeroed struct. */
struct ping_test {
    const char *range;
    struct strlist nics; /* the NICs to test; if there are none, all rails */
    bool all;

    struct ping_network *networks;
    struct pairs untested; /* the nodes that have no such NIC, each with the reason */
    struct strlist warnings;

    struct job_builder *builder;
    struct ping_node *nodes;
};

/* Runs the test, and leaves a fault in each member that has failed. Call ping_test_free() even
 * after a failure. */
int ping_test_run(struct ping_test *test, const struct settings *settings, struct error *err);
void ping_test_free(struct ping_test *test);
