/* node_session.h - what the two ways of working on a node have in common: agent_session.c runs a
 * job through the node program, and shell_session.c a command through the login shell. */
#pragma once

#include "common/wire/report.h"
#include "engine/agent_binaries.h"
#include "engine/job/node_task.h"
#include "engine/ssh/ssh.h"

/* Of what the login shell prints before the work starts: the most, and the part kept for a cause.
 */
enum { NOISE_LIMIT = 1 << 20, KEPT_STDERR = 400 };
#define NOISE_CAUSE "the login shell printed over 1 MiB; quieten its start-up files"

/* The same for every node of a run. */
struct node_session_setup {
    struct ev_loop *loop;
    struct ssh_client *client;
    const char *spool_dir;
    const struct agent_binaries *binaries;
    const char *command;        /* see bootstrap.h */
    const char *repair_command; /* the one that does not use the cache */

    /* After the report has taken the event. */
    void (*event)(void *context, const struct report *report, const struct event *event);

    /* The last call; the visit goes with it. */
    void (*ended)(void *context, const struct report *report);
};

struct node_session_ops {
    /* The setup, the target and the assignment must outlive the visit, which is the result. */
    void *(*start)(const struct node_session_setup *setup, const struct ssh_target *target,
                   const struct node_task *task, void *context);

    /* Ends it soon, as failed. */
    void (*interrupt)(void *node_session);
};

extern const struct node_session_ops agent_session_ops, shell_session_ops;
