/* clush.h - one command on many nodes through ClusterShell's gateways, all with the same input.
 * Its exit status is ignored, since it is 0 even when a gateway has died. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct clush_node {
    const char *name, *gateway;
    bool is_called;
    char *answer; /* its last line with WIRE_MARK, without that, other than "got"; or NULL */
    char *need;   /* NULL, or the machine for which it asked for the node program */

    uint64_t got;
    bool is_awaited;
};

/* Sorted by name. */
struct clush_nodes {
    struct clush_node *items;
    size_t count;
};

struct clush_input {
    const struct buffer *head; /* sent at once */

    /* NULL, or gives the rest piece by piece and then NULL. That is sent no further ahead of the
     * slowest node than a gateway can hold in memory. */
    const struct buffer *(*next)(void *context);
    void *context;
};

/* The seconds of silence after which a call is given up. No healthy node is left waiting so long.
 */
int clush_timeout(const struct settings *settings);

/* Calls the nodes with "is_called", and sets their answers anew. It fails only if clush cannot run;
 * *complaint gets the last thing that clush said besides. */
int clush_run(const struct settings *settings, const char *command, const struct clush_input *input,
              struct clush_nodes *nodes, struct buffer *stderr_text, struct error *err);
