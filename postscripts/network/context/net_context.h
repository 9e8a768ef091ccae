/* net_context.h - the state that the stages of a network built-in share during one run. */
#pragma once

#include "postscripts/network/context/ledger.h"
#include "postscripts/network/kernel/netlink.h"
#include "postscripts/network/plan/desired_state.h"
#include "postscripts/runner/postscript.h"

/* The names under which two of the stages report their steps and failures. */
#define DRIVER_RESOURCE "driver"
#define PERSISTENCE_RESOURCE "persistence"

struct net_context {
    struct net_options opts;
    struct netlink *netlink;
    struct ledger ledger;

    /* "before" is the network as it was first observed, and the desired state is computed from it
     * once. "net" is the latest reading, which each round of steps brings closer to that state. */
    struct net_state before, net;
    struct ports ports;
    struct net_config old_ledger;
    struct desired_state desired;
    bool observed;    /* if false, everything in this group must be read and computed again */
    bool net_is_read; /* if false, a step was taken since "net" was read */

    struct driver *driver;
    char *driver_advice; /* why the driver was not restarted for a missing port, or NULL */
    struct pairs users;  /* maps a link to whatever is using it, or to "" if it is idle */
    bool intent_is_stored;
    /* the node's new address, if this run changes the one it is reached at */
    struct address address_after;
    struct strlist customs_run;
    bool skips_custom;          /* this run only checks, so it starts no niccustomscripts */
    bool backend_was_edited;    /* the network manager's configuration was changed */
    bool backend_was_activated; /* the persistence stage has tried a step */
    struct strlist deleted;
    /* A link in "deleted" has reappeared, because a network manager created it again. The remaining
     * steps wait until that manager has the new configuration. */
    bool is_contested;
    struct persistence *persistence;
    struct strlist unpersisted; /* the resources that had failed before the persistence stage */
    double link_deadline;       /* when the wait for links ends; 0 until it has begun */
};

/* The stages, in the order in which they run. */
extern const struct builtin_stage driver_stage, apply_stage, custom_stage, persistence_stage,
    verify_stage;

/* True if this run has changed the network manager's configuration, and that change is not going to
 * be undone. */
bool net_context_is_persisted(const struct net_context *net_ctx, const struct script_ctx *ctx);

/* Reads the options and the ledger, and opens netlink. The caller frees the context with
 * net_context_free(), even after a failure. */
int net_context_create(struct net_context **net_ctx, struct script_ctx *ctx,
                       struct net_scope net_scope, struct error *err);
void net_context_free(void *state);

/* Reads the network again if it may have changed, and computes the desired state if there is
 * none. */
int net_context_observe(struct net_context *net_ctx, struct error *err);

struct plan_input net_context_plan_input(const struct net_context *net_ctx);
/* Returns the present path to the management node. */
struct mgmt_path net_context_path(const struct net_context *net_ctx);

/* Merges the desired state into the ledger, except for the resources that have failed; see
 * ledger_take(). A failed resource that the network manager has already stored is merged as not
 * reached. net_context_record() also writes the ledger to disk. */
void net_context_update_ledger(struct net_context *net_ctx, const struct script_ctx *ctx,
                               bool reached);
int net_context_record(struct net_context *net_ctx, const struct script_ctx *ctx, bool reached,
                       struct error *err);
