/* client.h - the state that all SSH sessions share. This header is private to engine/ssh. */
#pragma once

#include "common/pairs.h"
#include "engine/node_buckets.h"
#include "engine/resolve/resolver.h"
#include "engine/ssh/auth/keyring.h"
#include "engine/ssh/encoding/cleartext.h"
#include "engine/ssh/gate.h"
#include "engine/ssh/hostkeys/trust.h"
#include "engine/ssh/loop_pool.h"
#include "engine/ssh/openssh/hints.h"
#include "engine/ssh/ssh.h"

struct ssh_client {
    struct ev_loop *loop;
    const struct ssh_settings *settings;
    struct keyring *keyring; /* This is NULL with "reads_ssh_config", where ssh finds the keys. */
    struct trust *trust;
    struct resolver *resolver;
    struct loop_pool *loop_pool; /* This is NULL if the client uses only one thread. */
    struct jump_host *jump_hosts;
    struct node_bucket
        /* For each service node that failed, this lists the nodes that used a later one. */
        *skipped_jumps;
    size_t sessions;
    ev_timer stall_timer; /* This runs while there are sessions. */
    ev_tstamp last_stall_check;
    ev_tstamp resumed;         /* This is when the process last continued after a stall. */
    size_t good_offer;         /* This is the key that worked last; it is tried first. */
    struct strlist penalizing; /* The sshd of these nodes has made a session wait. */

    bool reads_ssh_config; /* ssh.transport is "openssh". */
    char *ssh_program;     /* This is NULL until ssh is needed. */
    struct openssh_hints *hints;
    struct algorithms libssh2_algorithms; /* These are empty until they are needed. */
    struct strlist fallen_back;           /* These nodes were reached through ssh unasked. */
    /* Sessions through ssh pass both gates. The first keeps them from waiting at the second for
     * longer than sshd's LoginGraceTime. The second keeps them from overloading the cores, which
     * would make them all miss their deadlines. */
    struct gate connecting, exchanging;
    size_t good_principal; /* This is the kind of name that the last certificate was for. */
};
