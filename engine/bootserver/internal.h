/* internal.h - what the three files of the boot queue share. boot_queue.c moves the nodes from
 * state to state, boot_push.c runs the push to one node, and boot_store.c stores what has happened.
 */
#pragma once

#include "common/hash.h"
#include "engine/bootserver/boot_policy.h"
#include "engine/bootserver/boot_queue.h"
#include "engine/bootserver/fanout_reloader.h"
#include "engine/bootserver/prover.h"
#include "engine/bootserver/ratelimit.h"
#include "engine/rails/rail_tracker.h"
#include "engine/resolve/address_cache.h"
#include "engine/run/recorder.h"
#include <utlist.h>

/* A node is answered "done" once its result is stored, or after this many seconds. */
enum { CLOSING_SECONDS = 2 };

enum boot_state {
    BOOT_STATE_IDLE,
    BOOT_STATE_CALLED, /* The node has called, but its definition has not been read yet. */
    BOOT_STATE_QUEUED,
    BOOT_STATE_PUSHING,
    BOOT_STATE_CLOSING, /* The push has ended, and its result is being stored. */
    BOOT_STATE_COUNT,
};

/* Nodes that start together share one job builder. */
struct shared_builder {
    struct job_builder *builder;
    size_t users;
};

struct boot_node {
    struct boot_queue *queue;
    struct strlist name; /* This holds one name; the recorder needs a list. */
    enum boot_state state;
    struct boot_record record;
    struct boot_id calling; /* This is the boot id of the node's latest call. */
    struct ratelimit new_boots;
    unsigned tries;
    double not_before;
    bool tries_again;
    double closing_until;
    const char *status;    /* This status is waiting to be stored, or is NULL. */
    struct pairs reported; /* These statuses from updateflag.awk are waiting too, and are older. */
    bool is_unsaved; /* The record and the status have not been written to the database yet. */

    struct boot_policy policy;
    /* This belongs to the latest push, and is NULL for a node with a disk. */
    struct prover *prover;
    struct shared_builder *shared;
    struct recorder *recorder;
    struct strlist entries;

    UT_hash_handle hh;
    struct boot_node *prev, *next; /* These link the nodes that are in the same state. */
};

struct boot_queue {
    struct ev_loop *loop;
    const struct settings *settings;
    void (*log)(const char *format, ...) PRINTF_LIKE(1, 2);
    struct fanout_reloader *reloader;
    size_t at_once;
    struct boot_node *by_name;
    /* Each list is in order of arrival, so a tick need not look at the nodes that only wait. Idle
     * nodes are in none. */
    struct boot_node *in_state[BOOT_STATE_COUNT];
    struct {
        struct boot_node **items;
        size_t count;
    } unsaved;
    double saved_at;               /* This is the last time at which nothing was unsaved. */
    struct recorders late_records; /* These pushes have ended, and the next tick writes them. */
    struct address_cache *masters;
    struct root_password password;
    struct rail_tracker rails;
    bool looks_for_repeats, looks_for_unfinished;
    ev_timer ticker;
    unsigned ticks;
    struct ratelimit errors, warnings;
    struct strlist notes_logged;
};

static inline const char *name_of(const struct boot_node *boot_node)
{
    return boot_node->name.items[0];
}

static inline void log_error(struct boot_queue *queue, const char *what, const struct error *err)
{
    if (ratelimit_take(&queue->errors, 5, 10))
        queue->log("%s: %s", what, err->text);
}

static inline struct boot_node *boot_node_named(const struct boot_queue *queue, const char *node)
{
    struct boot_node *boot_node;

    HASH_FIND_STR(queue->by_name, node, boot_node);
    return boot_node;
}

static inline void set_state(struct boot_node *boot_node, enum boot_state state)
{
    struct boot_node **lists = boot_node->queue->in_state;

    if (boot_node->state != BOOT_STATE_IDLE)
        DL_DELETE(lists[boot_node->state], boot_node);
    boot_node->state = state;
    if (state != BOOT_STATE_IDLE)
        DL_APPEND(lists[state], boot_node);
}

extern const struct transport_handlers boot_push_handlers;

/* Starts the pushes to these queued nodes, whose names are sorted. */
void boot_push_start(struct boot_queue *queue, const struct strlist *nodes);
void boot_push_release_builder(struct shared_builder *shared);

/* Queues the node's boot record to be stored, together with "status" unless that is NULL. */
void boot_store_later(struct boot_node *boot_node, const char *status);

/* Queues the statuses that a script has reported in this event, if there are any. */
void boot_store_reported(struct boot_node *boot_node, const struct event *event);

/* Stores the unsaved records. If another program has locked the database, the copies in memory
 * stay in use and the next tick tries again. If the server crashes meanwhile, a node only gets
 * one more push, and its journal says which scripts have already run. */
void boot_store_nodes(struct boot_queue *queue, enum db_mode mode);

/* Ends the run record of the node's push. Returns the run's number, or 0 if it has none yet. */
int64_t boot_store_end_run(struct boot_node *boot_node);

/* Writes the run records of the pushes that have started or ended, and with "progress_too" those
 * of all. */
void boot_store_runs(struct boot_queue *queue, bool progress_too, bool for_the_last_time);
