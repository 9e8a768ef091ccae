/* clush.h - runs one command on many nodes through ClusterShell's gateways, and sends all of them
 * the same standard input.
 *
 * The exit status of clush is ignored, since it is 0 even when a gateway has died. Each node's
 * result comes from the lines that it prints with WIRE_MARK. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct clush_node {
    const char *name, *gateway;
    bool is_called;
    /* The node's last WIRE_MARK line, without the mark, or NULL. The lines "got", "need" and
     * "ready" do not count. */
    char *answer;
    char *need; /* the architecture, if the node asked for the node program */

    uint64_t got;
    bool is_awaited;
};

/* The nodes must be sorted by name. */
struct clush_nodes {
    struct clush_node *items;
    size_t count;
};

struct clush_input {
    const struct buffer *head; /* sent first, without flow control */

    /* Optional. Returns each further piece of the input, and then NULL. These pieces are sent no
     * further ahead of the slowest node than a gateway can hold in memory. */
    const struct buffer *(*next)(void *context);
    void *context;
};

/* Returns the number of seconds without input or output after which clush_run() gives up. A healthy
 * node is never kept waiting for that long. */
int clush_timeout(const struct settings *settings);

/* Runs the command on the nodes that have "is_called" set, and replaces their "answer" and "need".
 * Fails only if clush itself cannot be run. *stderr_text receives the last line of output that was
 * not a node's answer. */
int clush_run(const struct settings *settings, const char *command, const struct clush_input *input,
              struct clush_nodes *nodes, struct buffer *stderr_text, struct error *err);
