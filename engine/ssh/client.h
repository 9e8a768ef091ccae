/* client.h - what all sessions share. Private to this folder. */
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
    struct loop_pool *loop_pool; /* or NULL */
    struct jump_host *jump_hosts;
    struct node_bucket
        *skipped_jumps; /* by service node, the nodes for which a later one stood in */
    size_t sessions;
    ev_timer stall_timer; /* while there are any */
    ev_tstamp last_stall_check;
    ev_tstamp resumed; /* when the process last went on after a stall */
    size_t good_offer; /* the key that worked last, to be tried first */
};
