/* node_session.h - what the two ways of working on a node have in common: agent_session.c runs a
 * job through the node program, and shell_session.c a command through the login shell. */
#pragma once

#include "common/wire/report.h"
#include "engine/agent_binaries.h"
#include "engine/job/node_task.h"
#include "engine/ssh/ssh.h"

/* These limit what the login shell prints before the work starts: the most that is tolerated,
 * and how much of its standard error is kept for an error message. */
enum { NOISE_LIMIT = 1 << 20, KEPT_STDERR = 400 };
#define NOISE_CAUSE "the login shell printed over 1 MiB; make its startup files print less"

/* The setup is shared by all nodes of a run. */
struct node_session_setup {
    struct ev_loop *loop;
    struct ssh_client *client;
    const char *spool_dir;
    const struct agent_binaries *binaries;
    const char *command; /* This starts the node program; see bootstrap.h. */
    /* This also takes the program compressed. That pays in the boot server, which compresses once
     * for thousands of nodes. */
    const char *boot_command;
    const char *repair_command; /* This does the same without using the cache. */

    /* This is called after the event has been added to the report. */
    void (*event)(void *context, const struct report *report, const struct event *event);

    /* This is the last call. The session is freed when it returns. */
    void (*ended)(void *context, const struct report *report);
};

struct node_session_ops {
    /* Starts a session and returns it. The setup, the target and the task must outlive the
     * session. */
    void *(*start)(const struct node_session_setup *setup, const struct ssh_target *target,
                   const struct node_task *task, void *context);

    /* Makes the session end soon, as failed. */
    void (*interrupt)(void *node_session);
};

extern const struct node_session_ops agent_session_ops, shell_session_ops;
