/* net_context.h - what the stages of a network built-in share. */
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

    /* The goal is made once from "before"; the rounds then bring "net" to it. */
    struct net_state before, net;
    struct ports ports;
    struct net_config old_ledger;
    struct desired_state desired;
    bool observed;    /* false: all of these must be made anew */
    bool net_is_read; /* false: a step was taken since */

    struct driver *driver;
    char *driver_advice; /* why no restart brought the missing ports, or NULL */
    struct pairs users;  /* links that are in use, each with its user */
    bool intent_is_stored;
    struct address address_after; /* of the path, if this run changes it */
    struct strlist customs_run;
    bool skips_custom;          /* this run only checks, so it starts no niccustomscripts */
    bool backend_was_edited;    /* the network manager's configuration was changed */
    bool backend_was_activated; /* the persistence stage has tried a step */
    struct strlist deleted;
    bool is_contested; /* one of those came back, so the rest waits until its manager is told */
    struct persistence *persistence;
    struct strlist unpersisted; /* the subjects that had failed before that stage */
    double link_deadline;       /* 0 until the first wait */
};

extern const struct builtin_stage driver_stage, apply_stage, custom_stage, persistence_stage,
    verify_stage;

/* Whether this run has changed the manager's configuration, and that is to stay. */
bool net_context_is_persisted(const struct net_context *net_ctx, const struct script_ctx *ctx);

/* Release the task with net_context_free() after a failure too. */
int net_context_create(struct net_context **net_ctx, struct script_ctx *ctx,
                       struct net_scope net_scope, struct error *err);
void net_context_free(void *state);

/* Reads whatever is out of date. */
int net_context_observe(struct net_context *net_ctx, struct error *err);

struct plan_input net_context_plan_input(const struct net_context *net_ctx);
/* The way to the management node as it is now. */
struct mgmt_path net_context_path(const struct net_context *net_ctx);

/* Puts the goal into the ledger, but for the subjects that have failed; see ledger_take(). One that
 * the manager keeps all the same is taken in as not reached. The second also stores it. */
void net_context_update_ledger(struct net_context *net_ctx, const struct script_ctx *ctx,
                               bool reached);
int net_context_record(struct net_context *net_ctx, const struct script_ctx *ctx, bool reached,
                       struct error *err);
