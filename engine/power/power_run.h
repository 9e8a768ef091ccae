/* power_run.h - one command's work on the BMCs of many nodes. A command opens a run, and gives
 * power_transport and power_run_fill() to a rollout or a schedule. */
#pragma once

#include "engine/power/bmc.h"
#include "engine/power/boot_traffic.h"
#include "engine/power/power_plan.h"
#include "engine/run/transport.h"

enum { POWER_CHANGE_SECONDS = 60, POWER_SHUTDOWN_SECONDS = 300, POWER_BOOT_SECONDS = 1200 };

struct power_order {
    const char *command; /* This names the work in records and approvals. */
    enum power_action action;
    struct boot_override boot; /* This is for the actions that set the boot device. */
    bool dry;
    unsigned seconds;      /* A change must have been read back within this time. */
    unsigned boot_seconds; /* Unless this is 0, a node must then be booted within this time. */
};

/* This is the "request" of a node's task. */
struct power_request {
    struct power_run *run;
    struct bmc *bmc;
    enum power_state state; /* This is what the BMC showed last. */
};

struct power_run {
    struct power_order order;
    struct bmcs bmcs;
    struct power_request *requests;
    size_t at_stage[STAGE_COUNT]; /* These count the nodes that are being followed. */
};

extern const struct transport power_transport;

/* Finds the BMCs of the sorted nodes, which must outlive the run, and contacts none. Call
 * power_run_close() afterwards, even after a failure. */
int power_run_open(struct power_run *run, const struct settings *settings,
                   const struct strlist *nodes, const struct power_order *order, struct error *err);
void power_run_close(struct power_run *run);

/* This is a rollout's fill(), with the run as its context. It fails for a node whose BMC must not
 * be contacted. */
int power_run_fill(const void *context, size_t node, struct node_task *task, struct error *err);

/* Returns a text such as "3 powered, 5 kernel" for a run, or NULL if it follows no node. The caller
 * frees it. */
char *power_run_describe_stages(const void *context);

/* Asks for the power state of all the run's nodes, without a record. If "failure" is not NULL, it
 * receives the reason of the last node that failed. */
int power_run_ask(struct power_run *run, const struct settings *settings, struct error *failure,
                  struct error *err);

/* Fills states[] for the sorted nodes, for a command that only mentions their power. The state is
 * POWER_UNKNOWN wherever it cannot be had. Such a command may run every few seconds, so it never
 * repeats a login that a BMC has refused. */
void power_states_read(const struct settings *settings, const struct strlist *nodes,
                       enum power_state *states, struct strlist *warnings);
