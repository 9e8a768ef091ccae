/* probe.h - finds out which nodes are up and which of their ports are open. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

/* Three ports and a ping fit in the file descriptors that a fan-out reserves per node. */
enum { PROBE_MOST_PORTS = 3 };

struct probe_result {
    bool answers;                /* A port accepted or refused, or a ping was answered. */
    bool open[PROBE_MOST_PORTS]; /* The entries are in the order of the ports. */
    /* This is why the node could not be probed, or NULL. The caller frees it. */
    char *fault;
};

/* Probes each target and fills in its entry of "results", which must be zeroed. For a node
 * behind a service node, only the SSH port is tried. Returns 0, or -1 with *err set. */
int probe_nodes(const struct settings *settings, const struct targets *targets, const int *ports,
                size_t port_count, struct probe_result *results, struct strlist *warnings,
                struct error *err);
