/* power_cmd.h - what rpower, rsetboot and rinstall share: their flags, their nodes and the run. */
#pragma once

#include "engine/power/power_run.h"
#include "tools/remote/remote_cmd.h"

enum { FLAG_TIMEOUT = REMOTE_FLAG_OWN, POWER_FLAG_OWN };

/* These are remote_cmd_flags without the login on the node, and with --dry-run. */
extern const struct flag power_cmd_flags[];

struct power_cmd {
    struct remote_cmd *remote;
    struct targets targets;
    struct power_run run;
};

/* Finds the nodes and their BMCs, and contacts none. It adds the command's name and --dry-run to
 * the order. Call power_cmd_close() afterwards, even after a failure. */
int power_cmd_open(struct power_cmd *power, struct remote_cmd *remote, struct power_order order,
                   struct error *err);
void power_cmd_close(struct power_cmd *power);

/* Runs the order, and returns the exit status or -1. */
int power_cmd_run(struct power_cmd *power, struct error *err);

/* Opens, runs and closes. */
int power_cmd_execute(struct remote_cmd *remote, struct power_order order, struct error *err);

/* Reads --timeout into *seconds, which holds the default. */
int power_cmd_read_timeout(const struct remote_cmd *remote, unsigned *seconds, struct error *err);
