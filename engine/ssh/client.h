/* client.h - the state that all SSH sessions share. This header is private to engine/ssh. */
#pragma once

#include "common/pairs.h"
#include "engine/node_buckets.h"
#include "engine/resolve/resolver.h"
#include "engine/ssh/auth/keyring.h"
#include "engine/ssh/hostkeys/trust.h"
#include "engine/ssh/loop_pool.h"
#include "engine/ssh/ssh.h"

struct ssh_client {
    struct ev_loop *loop;
    const struct ssh_settings *settings;
    struct keyring *keyring;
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
    ev_tstamp resumed; /* This is when the process last continued after a stall. */
    size_t good_offer; /* This is the key that worked last; it is tried first. */
};
